package job

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"charter/internal/unit"
)

// ParseArray reads indexes as Slurm writes them: 1-1000%8, 0,6,16-32 or 0-15:4.
func ParseArray(text string) (*Array, error) {
	list, throttle, throttled := strings.Cut(text, "%")
	array := &Array{}
	if throttled {
		var err error
		if array.Throttle, err = unit.ParseCount(throttle, 1, MaxTasks); err != nil {
			return nil, fmt.Errorf("the tasks at once, after the %%: %w", err)
		}
	}
	for part := range strings.SplitSeq(list, ",") {
		run, err := parseRun(part)
		if err != nil {
			return nil, fmt.Errorf("%.40q is not an array: %w; write 1-100, 0,6,16-32, 0-15:4 or 1-1000%%8", text, err)
		}
		array.Runs = append(array.Runs, run)
	}
	if err := array.check(); err != nil {
		return nil, err
	}
	return array, nil
}

// parseRun reads FIRST[-LAST[:STRIDE]].
func parseRun(text string) (Run, error) {
	firstText, rest, ranged := strings.Cut(text, "-")
	first, err := unit.ParseCount(firstText, 0, MaxIndex)
	if err != nil || !ranged {
		return Run{First: first, Count: 1, Stride: 1}, err
	}
	lastText, strideText, strided := strings.Cut(rest, ":")
	last, err := unit.ParseCount(lastText, first, MaxIndex)
	if err != nil {
		return Run{}, err
	}
	stride := 1
	if strided {
		if stride, err = unit.ParseCount(strideText, 1, MaxIndex); err != nil {
			return Run{}, err
		}
	}
	return Run{First: first, Count: (last-first)/stride + 1, Stride: stride}, nil
}

// String gives the array in the form that ParseArray reads.
func (a *Array) String() string {
	var text []byte
	for i, run := range a.Runs {
		if i > 0 {
			text = append(text, ',')
		}
		text = strconv.AppendInt(text, int64(run.First), 10)
		if run.Count > 1 {
			text = fmt.Appendf(text, "-%d", run.last())
			if run.Stride > 1 {
				text = fmt.Appendf(text, ":%d", run.Stride)
			}
		}
	}
	if a.Throttle > 0 {
		text = fmt.Appendf(text, "%%%d", a.Throttle)
	}
	return string(text)
}

func (r Run) last() int { return r.First + (r.Count-1)*r.Stride }

// check reports what is wrong with an array from any source.
func (a *Array) check() error {
	switch {
	case len(a.Runs) == 0:
		return errors.New("no indexes; give at least one")
	case len(a.Runs) > MaxRuns:
		return fmt.Errorf("more than %d parts; join them into ranges such as 1-100", MaxRuns)
	case a.Throttle < 0 || a.Throttle > MaxTasks:
		return fmt.Errorf("%d tasks at once is out of range; give from 1 to %d", a.Throttle, MaxTasks)
	}
	tasks, previous, ascending := 0, math.MinInt, true
	for _, run := range a.Runs {
		if run.First < 0 || run.First > MaxIndex || run.Count < 1 || run.Stride < 1 || run.Count-1 > (MaxIndex-run.First)/run.Stride {
			return fmt.Errorf("each part needs a count and a stride of at least 1, and indexes from 0 to %d", MaxIndex)
		}
		if tasks += run.Count; tasks > MaxTasks {
			return errTooManyTasks
		}
		ascending, previous = ascending && previous < run.First, run.last()
	}
	if ascending {
		return nil
	}
	indexes := make([]int, 0, tasks)
	for _, run := range a.Runs {
		for n := range run.Count {
			indexes = append(indexes, run.First+n*run.Stride)
		}
	}
	if index, found := repeated(indexes); found {
		return fmt.Errorf("index %d is given twice; give each index once", index)
	}
	return nil
}

// repeated returns the least value that occurs twice. It allocates nothing for values in order.
func repeated[T ~int | ~int64](values []T) (T, bool) {
	if !slices.IsSorted(values) {
		values = slices.Clone(values)
		slices.Sort(values)
	}
	for i := 1; i < len(values); i++ {
		if values[i] == values[i-1] {
			return values[i], true
		}
	}
	return 0, false
}
