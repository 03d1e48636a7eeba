package accesslog

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

// readAll returns a log's entries, the numbers of its bad lines, and the error that ended it.
func readAll(log io.Reader) (entries []Entry, bad []int, err error) {
	r, err := NewReader(log, nil)
	if err != nil {
		return nil, nil, err
	}
	defer r.Close()
	for {
		e, err := r.Read()
		line, isBad := errors.AsType[*LineError](err)
		switch {
		case isBad:
			bad = append(bad, line.Line)
		case errors.Is(err, io.EOF):
			return entries, bad, nil
		case err != nil:
			return entries, bad, err
		default:
			e.Length = 0 // padding changes it
			entries = append(entries, e)
		}
	}
}

func gzipped(t *testing.T, text string) string {
	t.Helper()
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, err := io.WriteString(w, text)
	testkit.Must(t, errors.Join(err, w.Close()))
	return b.String()
}

func zstded(t *testing.T, text string) string {
	t.Helper()
	w, err := zstd.NewWriter(nil)
	testkit.Must(t, err)
	return string(w.EncodeAll([]byte(text), nil))
}

func TestEveryWayOfSavingReadsAlike(t *testing.T) {
	const text = combinedLine + "\n\nbad\n" + accessLine + "\n" + recordLine + "\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	testkit.Must(t, err)
	for name, log := range map[string]string{
		"plain":            text,
		"no last line end": strings.TrimSpace(text),
		"CRLF":             strings.ReplaceAll(text, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(text, "\n", "\r"),
		"padded":           "\x00\x00" + strings.ReplaceAll(text, "\n", " \n\t"),
		"BOM":              "\ufeff" + text,
		"UTF-16":           utf16,
		"gzip":             gzipped(t, text),
		"two gzip members": gzipped(t, text[:50]) + gzipped(t, text[50:]),
		"zstd":             zstded(t, text),
	} {
		t.Run(name, func(t *testing.T) {
			entries, bad, err := readAll(iotest.OneByteReader(strings.NewReader(log)))
			testkit.Must(t, err)
			if !reflect.DeepEqual(entries, []Entry{combinedEntry, accessEntry, recordEntry}) || !slices.Equal(bad, []int{3}) {
				t.Errorf("got %+v and bad lines %v", entries, bad)
			}
		})
	}
}

func TestLongLinesAreSkipped(t *testing.T) {
	longest := combinedLine + strings.Repeat("x", maxLine-len(combinedLine))
	log := strings.Join([]string{longest, longest + "x", strings.Repeat(longest, 3), combinedLine, longest + "x"}, "\n")
	entries, bad, err := readAll(strings.NewReader(log))
	if err != nil || len(entries) != 2 || !slices.Equal(bad, []int{2, 3, 5}) {
		t.Errorf("got %d entries, bad lines %v, %v", len(entries), bad, err)
	}
}

func TestReaderAtALongLineHoldsOnlyItsEntry(t *testing.T) {
	const logs = 8
	log := strings.Replace(accessLine, "GPTBot", `\"`+strings.Repeat("x", 1_000_000), 1) + "\n" + accessLine
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	held, allowed, before := map[*Reader]Entry{}, 0, heap()
	for range logs {
		r, err := NewReader(strings.NewReader(log), nil)
		testkit.Must(t, err)
		held[r], err = r.Read()
		testkit.Must(t, err)
		allowed += r.Memory() + len(held[r].UserAgent)
	}
	if got := heap() - before; got > allowed {
		t.Errorf("%d readers hold %d bytes, want at most %d", len(held), got, allowed)
	}
	runtime.KeepAlive(held)
}

func TestLinesAroundTheBuffersSize(t *testing.T) {
	for _, end := range []string{"\n", "\r\n", "\r"} {
		for length := bufferSize - 3; length < bufferSize+3; length++ {
			line := strings.Repeat(" ", length-len(combinedLine)) + combinedLine
			entries, bad, err := readAll(strings.NewReader(line + end + "bad" + end + line))
			if err != nil || !reflect.DeepEqual(entries, []Entry{combinedEntry, combinedEntry}) || !slices.Equal(bad, []int{2}) {
				t.Errorf("%d bytes and %q: got %d entries, bad lines %v, %v", length, end, len(entries), bad, err)
			}
		}
	}
}

func TestCutOffArchiveGivesWhatItHolds(t *testing.T) {
	text := strings.Repeat(combinedLine+"\n", 5000)
	for name, log := range map[string]string{"gzip": gzipped(t, text), "zstd": zstded(t, text)} {
		entries, _, err := readAll(strings.NewReader(log[:len(log)-12]))
		if !errors.Is(err, ErrDamaged) || len(entries) < 2500 {
			t.Errorf("%s: got %d entries, %v", name, len(entries), err)
		}
	}
}

func TestZstdWindowIsBounded(t *testing.T) {
	const frameWith32MiBWindow = "\x28\xb5\x2f\xfd\x00\x78\x01\x00\x00"
	if _, _, err := readAll(strings.NewReader(frameWith32MiBWindow)); !errors.Is(err, ErrDamaged) {
		t.Errorf("got %v, want %v", err, ErrDamaged)
	}
}

func TestReadErrorIsNoDamage(t *testing.T) {
	_, _, err := readAll(io.MultiReader(strings.NewReader(combinedLine), iotest.ErrReader(io.ErrClosedPipe)))
	if !errors.Is(err, io.ErrClosedPipe) || errors.Is(err, ErrDamaged) {
		t.Errorf("got %v, want %v", err, io.ErrClosedPipe)
	}
}

func TestRealLogs(t *testing.T) {
	for name, want := range map[string]struct {
		entries int
		bad     []int
	}{
		"apache-2015.log.gz": {9790, []int{8756}}, // cut off before its last quote
		"apache-2025.log.gz": {4764, nil},
	} {
		entries, bad, err := readAll(bytes.NewReader(testkit.Data(t, "logs/"+name)))
		if err != nil || len(entries) != want.entries || !slices.Equal(bad, want.bad) {
			t.Errorf("%s: got %d entries, bad lines %v, %v", name, len(entries), bad, err)
		}
	}
}
