package cargo

import (
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"sync"

	"golang.org/x/sync/errgroup"
)

// syncsAtOnce is how many blobs may wait for the disk while the next arrives. A file system joins their syncs.
const syncsAtOnce = 32

// intake adds blobs to a store. They are durable once commit has returned.
type intake struct {
	store *Store
	syncs errgroup.Group
}

func (s *Store) newIntake() *intake {
	in := &intake{store: s}
	in.syncs.SetLimit(syncsAtOnce)
	return in
}

// receive reads a blob, and checks it.
func (in *intake) receive(id ID, size int64, from io.Reader, buffer []byte) error {
	return in.add(id, func(file io.Writer) error {
		hash := sha256.New()
		for size > 0 {
			piece := buffer[:min(size, int64(len(buffer)))]
			if _, err := io.ReadFull(from, piece); err != nil {
				return err
			}
			var hashing sync.WaitGroup // it takes about as long as the write
			hashing.Go(func() { hash.Write(piece) })
			_, err := file.Write(piece)
			if hashing.Wait(); err != nil {
				return err
			}
			size -= int64(len(piece))
		}
		if ID(hash.Sum(nil)) != id {
			return &damagedError{id}
		}
		return nil
	})
}

// keep adds a blob that this process has hashed, unless it is here.
func (in *intake) keep(id ID, data []byte) (added bool, err error) {
	if lacking, err := in.store.lacks([]ID{id}); len(lacking) == 0 {
		return false, err
	}
	return true, in.add(id, func(file io.Writer) error {
		_, err := file.Write(data)
		return err
	})
}

func (in *intake) add(id ID, write func(io.Writer) error) error {
	file, err := os.CreateTemp(in.store.path(tempDir), "")
	if err != nil {
		return err
	}
	if err := write(file); err != nil {
		file.Close()
		os.Remove(file.Name())
		return err
	}
	in.syncs.Go(func() error { return install(file, in.store.blobPath(id)) })
	return nil
}

func (in *intake) commit() error {
	if err := in.syncs.Wait(); err != nil {
		return err
	}
	return syncDir(in.store.path(blobsDir))
}

// install syncs and closes a temporary file, and gives it its name. If that fails, the file is removed.
func install(temp *os.File, name string) error {
	err := errors.Join(temp.Sync(), temp.Close())
	if err == nil {
		err = os.Rename(temp.Name(), name)
	}
	if err != nil {
		os.Remove(temp.Name())
	}
	return err
}
