package cargo

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
)

// ID names a blob or a manifest by the SHA-256 of its bytes. The zero ID names nothing.
type ID [sha256.Size]byte

// ParseID reads what String writes.
func ParseID(text string) (ID, error) {
	sum, err := hex.DecodeString(text)
	if err != nil || len(sum) != len(ID{}) {
		return ID{}, fmt.Errorf("%.80q is not a SHA-256 in hexadecimal", text)
	}
	return ID(sum), nil
}

func (id ID) String() string { return hex.EncodeToString(id[:]) }

// IsZero reports whether id names nothing.
func (id ID) IsZero() bool { return id == ID{} }

// MarshalText implements [encoding.TextMarshaler].
func (id ID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (id *ID) UnmarshalText(text []byte) (err error) {
	*id, err = ParseID(string(text))
	return err
}
