// Package spelling helps a user who has mistyped a name.
package spelling

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Hint returns the end of a message about an unknown word: the known word that was probably meant, or else all of them.
func Hint(word string, known []string) string {
	const mostEdits = 2
	best, fewest := "", min(mostEdits, len(word)/2)+1
	for _, candidate := range known {
		if len(word) > len(candidate)+mostEdits {
			continue
		}
		if edits := levenshtein.ComputeDistance(strings.ToLower(word), candidate); edits < fewest {
			best, fewest = candidate, edits
		}
	}
	if best == "" {
		return "use one of " + strings.Join(known, ", ")
	}
	return fmt.Sprintf("did you mean %q?", best)
}
