package store

import (
	"context"
	"crypto/sha256"
	"strings"
	"sync"
)

// EnvironmentHash identifies an environment by its content.
type EnvironmentHash [sha256.Size]byte

// mostShared bounds the environments that are remembered for sharing. A loop of submits needs only one.
const mostShared = 64

type sharedEnvironments struct {
	mu     sync.Mutex
	byHash map[EnvironmentHash][]string
}

// ShareEnvironment returns env, or an equal one that other jobs already use, so that a long queue holds
// one copy. No variable may contain a zero byte.
func (s *Store) ShareEnvironment(env []string) ([]string, EnvironmentHash) {
	hash := EnvironmentHash(sha256.Sum256(packEnvironment(env)))
	shared := &s.shared
	shared.mu.Lock()
	defer shared.mu.Unlock()
	if known, ok := shared.byHash[hash]; ok {
		return known, hash
	}
	if shared.byHash == nil || len(shared.byHash) == mostShared {
		shared.byHash = map[EnvironmentHash][]string{}
	}
	shared.byHash[hash] = env
	return env, hash
}

// DropUnusedEnvironments deletes those of finished jobs, which are large and may hold secrets.
func (s *Store) DropUnusedEnvironments(ctx context.Context) error {
	return s.writer.transact(ctx, func(t *transaction) {
		t.exec(`DELETE FROM environments WHERE hash NOT IN (` + environmentsInUse + `)`)
	})
}

const environmentsInUse = `SELECT environment FROM jobs JOIN specs ON job = id WHERE ` + unfinished + ` AND environment IS NOT NULL`

func packEnvironment(env []string) []byte {
	size := len(env)
	for _, variable := range env {
		size += len(variable)
	}
	packed := make([]byte, 0, size)
	for _, variable := range env {
		packed = append(append(packed, variable...), 0)
	}
	return packed
}

func unpackEnvironment(packed []byte) []string {
	return strings.Split(strings.TrimSuffix(string(packed), "\x00"), "\x00")
}

// environmentWriter writes each environment of one transaction once.
type environmentWriter map[sliceIdentity][]byte

type sliceIdentity struct {
	first  *string
	length int
}

// write returns the value for specs.environment.
func (w environmentWriter) write(t *transaction, env []string) any {
	if len(env) == 0 {
		return nil
	}
	identity := sliceIdentity{&env[0], len(env)}
	if _, written := w[identity]; !written {
		packed := packEnvironment(env)
		hash := sha256.Sum256(packed)
		t.exec(`INSERT OR IGNORE INTO environments VALUES (?, ?)`, hash[:], packed)
		w[identity] = hash[:]
	}
	return w[identity]
}
