package cargo

import (
	"errors"
	"io"
)

// Serve answers a [Remote] on one stream, until that ends or a request fails. The caller then closes it.
func (s *Store) Serve(stream io.ReadWriter) error {
	w := newWire(stream)
	for {
		h, err := w.next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = s.answer(w, h)
		}
		if damaged, ok := errors.AsType[*damagedError](err); ok {
			return errors.Join(err, w.send(verbDamaged, damaged.blob, nil))
		} else if err != nil {
			return errors.Join(err, w.send(verbFailed, ID{}, []byte(err.Error())))
		}
	}
}

func (s *Store) answer(w *wire, h header) error {
	switch h.Verb {
	case verbAsk:
		ids, err := w.readIDs(h)
		if err == nil {
			ids, err = s.lacks(ids)
		}
		if err != nil {
			return err
		}
		return w.sendIDs(verbAsk, ids)
	case verbGet:
		ids, err := w.readIDs(h)
		if err != nil {
			return err
		}
		return s.give(w, ids)
	case verbBlob, verbDone:
		if err := s.take(w, h); err != nil {
			return err
		}
		return w.send(verbDone, ID{}, nil)
	}
	return errProtocol
}

func (s *Store) give(w *wire, ids []ID) error {
	total, err := totalSize(s, ids)
	if err != nil {
		return err
	}
	w.begin(header{Verb: verbSizes, Length: total})
	for _, id := range ids {
		if err := w.sendBlob(s, id, &meter{}); err != nil {
			return err
		}
	}
	return w.send(verbDone, ID{}, nil)
}

// take stores blobs up to the end of a request. What arrived whole is kept even if the rest does not.
func (s *Store) take(w *wire, h header) (err error) {
	in := s.newIntake()
	defer func() { err = errors.Join(err, in.commit()) }()
	for h.Verb == verbBlob {
		if err := in.receive(h.ID, h.Length, w.in, w.buffer); err != nil {
			return err
		}
		if h, err = w.next(); err != nil {
			return err
		}
	}
	if h.Verb != verbDone {
		return errProtocol
	}
	return nil
}
