package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
)

func parseJobID(text string) (int64, error) {
	id, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	if err != nil || id < 1 {
		return 0, usagef("%q is not a job id; give a number from 'charter ls'", text)
	}
	return id, nil
}

func parseJobIDs(texts []string) ([]int64, error) {
	ids := make([]int64, len(texts))
	for i, text := range texts {
		var err error
		if ids[i], err = parseJobID(text); err != nil {
			return nil, err
		}
	}
	return ids, nil
}

// needs checks that there are arguments, and otherwise says what to give.
func needs(what string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) == 0 {
			return errors.New("give " + what)
		}
		return nil
	}
}

var (
	someJobs = needs("the id of a job")
	oneJob   = cobra.MatchAll(someJobs, atMostOne("job"))
)

func atMostOne(noun string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) > 1 {
			return fmt.Errorf("give one %s, not %d", noun, len(args))
		}
		return nil
	}
}
