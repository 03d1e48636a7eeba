package capacity

import (
	"bytes"
	"errors"
	"io"

	"golang.org/x/sync/semaphore"
)

const (
	// formStart is how much of a body must have arrived before it may have a place. A body that never comes then holds none.
	formStart = 64 << 10

	// Over HTTP/1, net/http notices that a client has left only once the body is read. A form whose sender has given up,
	// or has sent it again, must not reach the application. So a form that has to wait is read first, up to maxForm.
	// No network buffers hold more than that, so a longer form never arrives whole after its sender has left.
	maxForm = 8 << 20
	// maxFormMemory bounds what all those forms take, beyond their starts.
	maxFormMemory = 64 << 20
)

var formMemory = semaphore.NewWeighted(maxFormMemory)

// form is a body whose start has been read.
type form struct {
	io.ReadCloser
	pieces []*bytes.Buffer
	err    error // io.EOF once the whole body is in pieces
}

func (f *form) readPiece() {
	piece := new(bytes.Buffer)
	// One byte more, so that a body of just this length is read to its end.
	_, f.err = io.CopyN(piece, f.ReadCloser, formStart+1)
	f.pieces = append(f.pieces, piece)
}

func (f *form) Read(p []byte) (int, error) {
	for len(f.pieces) > 0 && f.pieces[0].Len() == 0 {
		f.pieces = f.pieces[1:]
	}
	switch {
	case len(f.pieces) > 0:
		return f.pieces[0].Read(p)
	case f.err != nil:
		return 0, f.err
	}
	return f.ReadCloser.Read(p)
}

// readFormStart leaves out a call's body of unknown length, which may be a stream that waits for an answer.
func (place *Place) readFormStart() error {
	r := place.HTTP
	if r == nil || place.IsRead || place.Wait == 0 || r.ContentLength == 0 || (r.ContentLength < 0 && place.Kind != Navigation) {
		return nil
	}
	place.form = &form{ReadCloser: r.Body}
	place.form.readPiece()
	r.Body = place.form
	if errors.Is(place.form.err, io.EOF) {
		return nil
	}
	return place.form.err
}

// readFormRest reports whether the request may wait.
func (place *Place) readFormRest() bool {
	for place.form != nil && place.form.err == nil && place.buffered < maxForm {
		if !formMemory.TryAcquire(formStart) {
			return false
		}
		place.buffered += formStart
		place.form.readPiece()
	}
	return true
}

func (place *Place) forgetForm() {
	if place.buffered > 0 {
		formMemory.Release(place.buffered)
		place.buffered = 0
	}
}
