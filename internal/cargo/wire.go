package cargo

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// A stream carries frames: a verb, an ID, a length, and so many bytes. The asking side sends one request, and
// reads its answer before it sends the next.
//
//	ask IDs              answered by: ask, with those that are lacking
//	get IDs              answered by: sizes, with the total as its length; a blob for each; done
//	blob ... blob done   answered by: done, once they are on disk
//
// An answer may end early with failed or damaged, after which the stream is closed.
const (
	verbAsk     = 'a'
	verbGet     = 'g'
	verbSizes   = 's'
	verbBlob    = 'b'
	verbDone    = 'd'
	verbFailed  = 'f' // with the reason
	verbDamaged = 'x' // with the blob's ID
)

const (
	bufferSize = 512 << 10
	maxFrame   = maxManifest
	maxReason  = 4 << 10
)

type header struct {
	Verb   byte
	ID     ID
	Length int64
}

type wire struct {
	in     *bufio.Reader
	out    *bufio.Writer // which keeps its first error until Flush
	buffer []byte
}

func newWire(stream io.ReadWriter) *wire {
	// Hiding ReadFrom keeps writes at the size of the buffer.
	return &wire{bufio.NewReader(stream), bufio.NewWriterSize(struct{ io.Writer }{stream}, bufferSize), make([]byte, bufferSize)}
}

func (w *wire) begin(h header) { _ = binary.Write(w.out, binary.BigEndian, h) }

// send ends a request or an answer with a frame.
func (w *wire) send(verb byte, id ID, body []byte) error {
	w.begin(header{verb, id, int64(len(body))})
	_, _ = w.out.Write(body)
	return w.out.Flush()
}

func (w *wire) sendIDs(verb byte, ids []ID) error {
	body := make([]byte, 0, len(ids)*len(ID{}))
	for _, id := range ids {
		body = append(body, id[:]...)
	}
	return w.send(verb, ID{}, body)
}

func (w *wire) sendBlob(from Source, id ID, m *meter) error {
	blob, size, err := from.open(id)
	if err != nil {
		return err
	}
	defer blob.Close()
	w.begin(header{verbBlob, id, size})
	_, err = io.CopyN(w.out, io.TeeReader(blob, m), size)
	return err
}

// next reads a header. It turns the other side's failure into an error.
func (w *wire) next() (header, error) {
	var h header
	if err := binary.Read(w.in, binary.BigEndian, &h); err != nil {
		return h, err
	}
	switch {
	case h.Length < 0 || h.Length > maxFrame && h.Verb != verbSizes:
		return h, errProtocol
	case h.Verb == verbDamaged:
		return h, &damagedError{h.ID}
	case h.Verb == verbFailed:
		reason, _ := io.ReadAll(io.LimitReader(w.in, min(h.Length, maxReason)))
		return h, &RefusedError{string(reason)}
	}
	return h, nil
}

func (w *wire) expect(verb byte) (header, error) {
	h, err := w.next()
	if err == nil && h.Verb != verb {
		err = errProtocol
	}
	return h, err
}

func (w *wire) readIDs(h header) ([]ID, error) {
	if h.Length%int64(len(ID{})) != 0 {
		return nil, errProtocol
	}
	var ids []ID
	for range h.Length / int64(len(ID{})) {
		var id ID
		if _, err := io.ReadFull(w.in, id[:]); err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	return ids, nil
}

var errProtocol = errors.New("the other side does not speak this version of charter's transfer protocol")

// RefusedError is a failure of the far store, such as a full disk, as opposed to one of the link to it.
type RefusedError struct{ Reason string }

func (e *RefusedError) Error() string { return fmt.Sprintf("on the other side: %s", e.Reason) }
