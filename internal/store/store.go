package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"

	"github.com/pressly/goose/v3"
	_ "modernc.org/sqlite" // the driver

	"charter/internal/site"
)

//go:embed migrations/*.sql
var migrations embed.FS

// readers bounds the connections that read, each of which has a page cache of its own.
const readers = 4

// ErrNotFound is the error for a job that is not stored.
var ErrNotFound = errors.New("not stored")

// Store is one database. Reads are safe for concurrent use; writes must take turns.
type Store struct {
	site   *site.Site
	writer *pool
	reader *pool
	shared sharedEnvironments
	keys   *keyFilter
}

// Open opens or creates the database at path, and brings it up to date. Host numbers are those of s.
func Open(ctx context.Context, path string, s *site.Site) (*Store, error) {
	store := &Store{site: s}
	if err := store.open(ctx, path); err != nil {
		return nil, fmt.Errorf("cannot open the store %s: %w", path, err)
	}
	return store, nil
}

func (s *Store) open(ctx context.Context, path string) error {
	if err := createPrivate(path); err != nil {
		return err
	}
	writer, err := Connect(path, 1)
	if err != nil {
		return err
	}
	reader, err := Connect(path, readers)
	if err != nil {
		return errors.Join(err, writer.Close())
	}
	s.writer, s.reader = &pool{db: writer}, &pool{db: reader}

	var greatest string
	if err = migrate(ctx, writer); err == nil {
		err = reader.QueryRowContext(ctx, `SELECT coalesce(max(key), '') FROM specs WHERE key IS NOT NULL`).Scan(&greatest)
	}
	if err != nil {
		return errors.Join(err, s.Close())
	}
	s.keys = newKeyFilter(greatest)
	return nil
}

// createPrivate makes the file before SQLite does, which gives its other files the same mode.
func createPrivate(path string) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return os.Chmod(path, 0o600)
	} else if err != nil {
		return err
	}
	return file.Close()
}

// Connect returns connections to an existing file, set up as a store's are: a commit is durable.
// No other process can use the file while they are open.
func Connect(path string, connections int) (*sql.DB, error) {
	settings := url.Values{
		"mode": {"rw"},
		// It locks the file for this process, and so keeps the log's index on the heap. By default that
		// is a mapped file, which network file systems cannot be trusted with.
		"vfs": {"unix-excl"},
		"_pragma": {
			"busy_timeout(5000)",
			"journal_mode(WAL)",
			"synchronous(FULL)",
			"fullfsync(1)", // on macOS a plain fsync stops at the drive's cache
			"journal_size_limit(16777216)",
		},
	}
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: settings.Encode()}).String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	return db, nil
}

func migrate(ctx context.Context, db *sql.DB) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectSQLite3, db, files)
	if err != nil {
		return err
	}
	stored, known, err := provider.GetVersions(ctx)
	if err != nil {
		return err
	}
	if stored > known {
		return fmt.Errorf("a newer charter wrote it (format %d, and this one knows %d); upgrade charter, or use another state folder", stored, known)
	}
	_, err = provider.Up(ctx)
	return err
}

// Close waits for the reads in progress, and closes the database.
func (s *Store) Close() error { return errors.Join(s.reader.db.Close(), s.writer.db.Close()) }
