package accesslog

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxLine       = 1 << 20
	maxZstdWindow = 16 << 20 // twice what zstd -19 uses
	bufferSize    = 64 << 10
)

// ErrDamaged means that a compressed log could not be unpacked to its end.
var ErrDamaged = errors.New("cannot be unpacked to its end")

// A LineError reports a line that could not be read. Reading can go on after it.
type LineError struct {
	Line int
	Err  error
}

func (e *LineError) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }

// Foreign reports whether the line is in no known format, as opposed to a request that could not be read.
func (e *LineError) Foreign() bool { return errors.Is(e.Err, errFormat) }

// A Reader reads the entries of a log, which may be compressed with gzip or zstd.
type Reader struct {
	decompressor io.Closer // nil for a plain log
	lines        *bufio.Scanner
	number       int    // of the last line scanned
	start        []byte // of a line that is longer than the buffer, which never grows; cut soon after maxLine
	parser       parser
}

// NewReader returns a Reader for r, which tries layout, if it is not nil, before the known formats.
// The caller must close it.
func NewReader(r io.Reader, layout *Layout) (*Reader, error) {
	src := bufio.NewReaderSize(r, bufferSize)
	decompressor, err := decompress(src)
	if err != nil {
		return nil, err
	}
	text := cmp.Or[io.Reader](decompressor, src)
	reader := &Reader{
		decompressor: decompressor,
		parser:       parser{layout: layout},
		lines:        bufio.NewScanner(transform.NewReader(text, unicode.BOMOverride(transform.Nop))),
	}
	reader.lines.Buffer(make([]byte, bufferSize), bufferSize)
	reader.lines.Split(reader.split)
	return reader, nil
}

// decompress returns nil if src is not compressed.
func decompress(src *bufio.Reader) (io.ReadCloser, error) {
	magic, err := src.Peek(4)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		r, err := gzip.NewReader(src)
		if err != nil {
			return nil, fmt.Errorf("%w (%w)", ErrDamaged, err)
		}
		return r, nil
	case bytes.HasPrefix(magic, []byte("\x28\xb5\x2f\xfd")):
		r, err := zstd.NewReader(src, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return nil, err
		}
		return zstdReader{r.IOReadCloser()}, nil
	}
	return nil, nil
}

// Read returns the entry of the next line that is not blank. The error is a
// *LineError for a bad line, and io.EOF at the end of the log.
func (r *Reader) Read() (Entry, error) {
	for r.lines.Scan() {
		r.number++
		text := r.lines.Text()
		if r.start != nil {
			text, r.start = string(r.start)+text, nil
		}
		if len(text) > maxLine {
			return Entry{}, &LineError{r.number, errTooLong}
		}
		// Rotation by copytruncate leaves NULs, and joining files leaves their byte order marks.
		line := strings.TrimPrefix(strings.Trim(text, " \t\x00"), "\ufeff")
		if line == "" {
			continue
		}
		entry, err := r.parser.parse(line)
		if len(text) >= bufferSize { // many logs may be open, each at such a line
			entry = detached(entry)
			r.parser.fields = fields{}
		}
		if err != nil {
			return Entry{}, &LineError{r.number, err}
		}
		entry.Length = len(text)
		return entry, nil
	}
	err := r.lines.Err()
	if err != nil && r.decompressor != nil {
		err = fmt.Errorf("%w (%w)", ErrDamaged, err)
	}
	return Entry{}, cmp.Or(err, io.EOF)
}

// split is bufio.ScanLines, except that a lone CR also ends a line and that no line is too long to pass over.
func (r *Reader) split(data []byte, atEOF bool) (advance int, line []byte, err error) {
	advance, line, err = bufio.ScanLines(data, atEOF)
	if line == nil {
		line = bytes.TrimSuffix(data, []byte("\r")) // an LF may follow
	}
	cr := bytes.IndexByte(line, '\r')
	switch {
	case cr >= 0:
		return cr + 1, line[:cr], nil
	case advance > 0:
		return advance, line, err
	case len(data) == bufferSize:
		if len(r.start) <= maxLine {
			r.start = append(r.start, line[:len(line)-1]...)
		}
		return len(line) - 1, nil, nil // keep a byte, so that a last line without an end is still read
	default:
		return 0, nil, err
	}
}

// Memory returns about how many bytes the Reader holds between lines.
func (r *Reader) Memory() int {
	if _, isZstd := r.decompressor.(zstdReader); isZstd {
		return maxZstdWindow
	}
	return 8 * bufferSize
}

type zstdReader struct{ io.ReadCloser }

// Close releases the Reader's buffers. It does not close the underlying reader.
func (r *Reader) Close() {
	if r.decompressor != nil {
		_ = r.decompressor.Close() // it only repeats an error that Read has returned
	}
}
