package cargo

import (
	"context"
	"errors"
	"io"
	"slices"
)

// Source has a manifest and its content: it is a [*Store] or a [*Snapshot].
type Source interface {
	Manifest(ID) (Manifest, error)
	open(ID) (io.ReadCloser, int64, error)
	size(ID) (int64, error)
	doubt(ID) error // says why a blob did not match its name
}

// Progress is told how many bytes have been moved, of those that the other side lacked. It is called often,
// and not at all if nothing is lacking. It may be nil.
type Progress func(done, total int64)

// Push sends what the far store lacks of a manifest and its content. When it returns nil, all of it is
// verified and on disk there. It takes two round trips.
func (r *Remote) Push(ctx context.Context, from Source, id ID, progress Progress) error {
	m, err := from.Manifest(id)
	if err != nil {
		return err
	}
	err = r.use(ctx, func(s *stream) error {
		lacking, err := s.ask(append([]ID{id}, m.blobs()...))
		if err != nil {
			return err
		}
		total, err := totalSize(from, lacking)
		if err != nil {
			return err
		}
		// Even with nothing to send: a transfer that broke off may have left its blobs' names unsynced.
		return s.put(from, lacking, &meter{progress: progress, total: total})
	})
	if damaged, ok := errors.AsType[*damagedError](err); ok {
		return from.doubt(damaged.blob)
	}
	return err
}

// Pull brings what a store lacks of a manifest and its content. When it returns nil, all of it is verified and
// on disk here. It takes two round trips.
func (r *Remote) Pull(ctx context.Context, into *Store, id ID, progress Progress) error {
	m, err := r.pullManifest(ctx, into, id)
	if err != nil {
		return err
	}
	return r.pull(ctx, into, m.blobs(), progress)
}

func (r *Remote) pullManifest(ctx context.Context, into *Store, id ID) (Manifest, error) {
	if err := r.pull(ctx, into, []ID{id}, nil); err != nil {
		return nil, err
	}
	return into.Manifest(id)
}

func (r *Remote) pull(ctx context.Context, into *Store, ids []ID, progress Progress) error {
	lacking, err := into.lacks(ids)
	if err != nil {
		return err
	}
	in := into.newIntake()
	if len(lacking) > 0 {
		err = r.use(ctx, func(s *stream) error { return s.get(in, lacking, progress) })
	}
	return errors.Join(err, in.commit())
}

func (s *stream) ask(ids []ID) ([]ID, error) {
	if err := s.sendIDs(verbAsk, ids); err != nil {
		return nil, err
	}
	h, err := s.expect(verbAsk)
	if err != nil {
		return nil, err
	}
	lacking, err := s.readIDs(h)
	// The other side must not get at the rest of the store by claiming to lack it.
	offered := make(map[ID]bool, len(ids))
	for _, id := range ids {
		offered[id] = true
	}
	if slices.ContainsFunc(lacking, func(id ID) bool { return !offered[id] }) {
		return nil, errProtocol
	}
	return lacking, err
}

// put listens while it sends, since the other side stops reading when it fails.
func (s *stream) put(from Source, ids []ID, m *meter) error {
	answer := make(chan error, 1)
	go func() {
		_, err := s.expect(verbDone)
		if answer <- err; err != nil {
			s.Close()
		}
	}()
	for _, id := range ids {
		if err := s.sendBlob(from, id, m); err != nil {
			// A writer that has failed fails again. Then the link is at fault, and the answer may say why.
			if s.out.Flush() == nil {
				return err
			}
			break
		}
	}
	_ = s.send(verbDone, ID{}, nil) // if it fails, so does the answer
	return <-answer
}

func (s *stream) get(in *intake, ids []ID, progress Progress) error {
	if err := s.sendIDs(verbGet, ids); err != nil {
		return err
	}
	h, err := s.expect(verbSizes)
	if err != nil {
		return err
	}
	m := &meter{progress: progress, total: h.Length}
	for _, id := range ids {
		if h, err = s.expect(verbBlob); err != nil {
			return err
		}
		if err := in.receive(id, h.Length, io.TeeReader(s.in, m), s.buffer); err != nil {
			return err
		}
	}
	_, err = s.expect(verbDone)
	return err
}

func totalSize(from Source, ids []ID) (int64, error) {
	var total int64
	for _, id := range ids {
		size, err := from.size(id)
		if err != nil {
			return 0, err
		}
		total += size
	}
	return total, nil
}

// meter reports the bytes that are written to it as progress.
type meter struct {
	progress    Progress
	done, total int64
}

func (m *meter) Write(p []byte) (int, error) {
	if m.done += int64(len(p)); m.progress != nil {
		m.progress(m.done, m.total)
	}
	return len(p), nil
}
