package depot

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"charter/internal/job"
	"charter/internal/runner"
)

const (
	largestLogReply = 2 << 20
	syncsAtOnce     = 32 // a file system joins them

	// Tasks write straight to their files, so a depot has to look: often at first, then less so.
	shortestLogPoll = 20 * time.Millisecond
	longestLogPoll  = 250 * time.Millisecond
	longestLogWait  = 10 * time.Second // for the call of a follower that may have gone
)

// Log names one stream of one rank of an attempt.
type Log struct {
	Job                        job.ID
	Step, Index, Attempt, Rank int
	Stream                     runner.Stream
}

func (l Log) path(home string) string {
	return runner.LogPath(home, l.Job, l.Step, l.Index, l.Attempt, l.Rank, l.Stream)
}

// LogQuery asks for what logs hold beyond some offsets.
type LogQuery struct {
	Logs    []Log
	Offsets []int64
	Running bool // wait for something to tell, and give no sums
}

// LogPiece answers for one log. There are pieces for as many of the logs as fit in a reply.
type LogPiece struct {
	Data []byte
	More bool   // it goes on beyond Data
	Sum  []byte // of the whole log, with its last piece; nil if there is no such log
}

// ReadLogs serves [Client.CollectLogs] and [Client.FollowLogs].
func (s *Service) ReadLogs(q LogQuery, pieces *[]LogPiece) (err error) {
	for began, pause := time.Now(), shortestLogPoll; ; pause = min(2*pause, longestLogPoll) {
		room := int64(largestLogReply)
		*pieces = nil
		for i := 0; i < len(q.Logs) && room > 0; i++ {
			share := room
			if q.Running { // a flood on one stream must not hide the other
				share = largestLogReply / int64(len(q.Logs))
			}
			piece, err := readPiece(q.Logs[i].path(s.depot.home), q.Offsets[i], share, !q.Running)
			if err != nil {
				return err
			}
			*pieces, room = append(*pieces, piece), room-int64(len(piece.Data))
		}
		if !q.Running || room < largestLogReply || time.Since(began) > longestLogWait {
			return nil
		}
		time.Sleep(pause)
	}
}

func readPiece(path string, offset, room int64, summed bool) (piece LogPiece, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return piece, unlessMissing(err)
	}
	if left := info.Size() - offset; left > 0 {
		file, err := os.Open(path)
		if err != nil {
			return piece, err
		}
		defer file.Close()
		piece.Data, piece.More = make([]byte, min(left, room)), left > room
		n, err := file.ReadAt(piece.Data, offset)
		if piece.Data = piece.Data[:n]; err != nil && !errors.Is(err, io.EOF) { // a task may truncate its log
			return piece, err
		}
	}
	if summed && !piece.More {
		piece.Sum, err = sumOf(path)
	}
	return piece, err
}

// sumOf takes a log that is absent for an empty one.
func sumOf(path string) ([]byte, error) {
	sum := sha256.New()
	file, err := os.Open(path)
	if err == nil {
		defer file.Close()
		_, err = io.Copy(sum, file)
	}
	return sum.Sum(nil), unlessMissing(err)
}

// CollectLogs makes the logs in a home equal to the host's, which must be complete, and syncs them. It sends
// only what the home lacks, and takes one round trip for any number of small logs.
func (c *Client) CollectLogs(ctx context.Context, home string, logs []Log) error {
	if err := c.copyLogs(ctx, home, logs); err != nil {
		return err
	}
	var syncs errgroup.Group
	syncs.SetLimit(syncsAtOnce)
	for path := range durably(home, logs) {
		syncs.Go(func() error { return syncFile(path) })
	}
	return syncs.Wait()
}

// durably returns what must be synced for some logs to last: those that exist, and the folders that name them.
func durably(home string, logs []Log) map[string]bool {
	paths := map[string]bool{}
	for _, log := range logs {
		if _, err := os.Stat(log.path(home)); !errors.Is(err, os.ErrNotExist) {
			folder := runner.LogFolder(home, log.Job)
			paths[log.path(home)], paths[folder], paths[filepath.Dir(folder)], paths[home] = true, true, true, true
		}
	}
	return paths
}

func syncFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Sync()
}

func (c *Client) copyLogs(ctx context.Context, home string, logs []Log) error {
	refetched := map[Log]bool{}
	for len(logs) > 0 {
		pieces, err := c.extendLogs(ctx, home, logs, false)
		if err != nil {
			return err
		}
		var unfinished []Log
		for i, piece := range pieces {
			log, sum := logs[i], piece.Sum
			if sum != nil {
				if sum, err = sumOf(log.path(home)); err != nil {
					return err
				}
			}
			switch differs := string(sum) != string(piece.Sum); {
			case differs && refetched[log]:
				return fmt.Errorf("the log %s keeps differing from the host's", log.path(home))
			case differs: // the task rewrote it, or a crash tore one of the copies
				if err := os.Remove(log.path(home)); unlessMissing(err) != nil {
					return err
				}
				unfinished, refetched[log] = append(unfinished, log), true
			case piece.More:
				unfinished = append(unfinished, log)
			}
		}
		logs = append(unfinished, logs[len(pieces):]...)
	}
	return nil
}

// FollowLogs copies to a home what a running task adds to its logs, until ctx ends or something fails.
func (c *Client) FollowLogs(ctx context.Context, home string, logs []Log) error {
	for {
		pieces, err := c.extendLogs(ctx, home, logs, true)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(pieces, func(p LogPiece) bool { return p.More }) {
			select { // so that a task which writes without pause does not cost a call a line
			case <-ctx.Done():
				return context.Cause(ctx)
			case <-time.After(shortestLogPoll):
			}
		}
	}
}

func (c *Client) extendLogs(ctx context.Context, home string, logs []Log, running bool) ([]LogPiece, error) {
	q := LogQuery{Logs: logs, Offsets: make([]int64, len(logs)), Running: running}
	for i, log := range logs {
		if info, err := os.Stat(log.path(home)); err == nil {
			q.Offsets[i] = info.Size()
		}
	}
	pieces, err := call[[]LogPiece](ctx, c, "ReadLogs", q)
	if err != nil {
		return nil, err
	}
	if len(pieces) == 0 || len(pieces) > len(logs) {
		return nil, fmt.Errorf("the host answered for %d logs, when asked for %d", len(pieces), len(logs))
	}
	for i, piece := range pieces {
		if len(piece.Data) > 0 {
			if err := writeAt(logs[i].path(home), piece.Data, q.Offsets[i]); err != nil {
				return nil, err
			}
		}
	}
	return pieces, nil
}

func writeAt(path string, data []byte, offset int64) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(data, offset)
	return errors.Join(err, file.Close())
}
