package store

import (
	"context"
	"database/sql"
	"sync"
)

// pool is connections that keep their statements compiled, which costs more than most of them take to run.
type pool struct {
	db       *sql.DB
	prepared sync.Map // *sql.Stmt by its text
}

// transact runs work in one transaction: a consistent view to a reader, and all or nothing to a writer.
func (p *pool) transact(ctx context.Context, work func(*transaction)) error {
	tx, err := p.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	t := transaction{pool: p, tx: tx, statements: map[string]*sql.Stmt{}}
	work(&t)
	if t.err != nil {
		_ = tx.Rollback() // after some errors SQLite has rolled back already
		return t.err
	}
	if err := tx.Commit(); err != nil {
		return err
	}
	// Only now, since preparing for the pool takes a connection, and this transaction's may be the only one.
	for text := range t.statements {
		p.prepare(ctx, text)
	}
	return nil
}

func (p *pool) prepare(ctx context.Context, text string) {
	if _, ok := p.prepared.Load(text); ok {
		return
	}
	if statement, err := p.db.PrepareContext(ctx, text); err == nil { // else the next use tries again
		if _, raced := p.prepared.LoadOrStore(text, statement); raced {
			statement.Close()
		}
	}
}

// transaction remembers its first error and does nothing after it, so that a run of statements reads as one.
type transaction struct {
	pool       *pool
	tx         *sql.Tx
	statements map[string]*sql.Stmt
	err        error
}

func (t *transaction) fail(err error) {
	if t.err == nil {
		t.err = err
	}
}

// statement returns nil if the transaction has failed.
func (t *transaction) statement(text string) *sql.Stmt {
	if t.err != nil {
		return nil
	}
	statement, ok := t.statements[text]
	if !ok {
		if prepared, ok := t.pool.prepared.Load(text); ok {
			statement = t.tx.Stmt(prepared.(*sql.Stmt))
		} else {
			statement, t.err = t.tx.Prepare(text)
		}
		t.statements[text] = statement
	}
	return statement
}

func (t *transaction) exec(text string, args ...any) {
	if statement := t.statement(text); statement != nil {
		_, t.err = statement.Exec(args...)
	}
}

// scanner copies the columns of a row.
type scanner func(columns ...any) error

// query returns what read makes of each row.
func query[T any](t *transaction, read func(scanner) (T, error), text string, args ...any) []T {
	statement := t.statement(text)
	if statement == nil {
		return nil
	}
	rows, err := statement.Query(args...)
	if err != nil {
		t.fail(err)
		return nil
	}
	defer rows.Close()
	var all []T
	for rows.Next() {
		row, err := read(rows.Scan)
		if err != nil {
			t.fail(err)
			return nil
		}
		all = append(all, row)
	}
	t.fail(rows.Err())
	return all
}

// column reads a row of one column.
func column[T any](scan scanner) (value T, err error) {
	err = scan(&value)
	return value, err
}
