package driver

import (
	"time"

	"charter/internal/runner"
	"charter/internal/unit"
)

// skew is how far a host's clock is ahead of ours.
type skew unit.Duration

// revised returns the skew after an exchange that was sent and received by our clock, and asked and
// answered by the host's. One that still fits stands, so that a repeated report gives the same times.
// Otherwise it is the least that fits, with which the host meets each deadline early and never late.
func (s skew) revised(sent, asked, answered, received unit.Time) skew {
	least, most := skew(answered.Sub(received)), skew(asked.Sub(sent))
	if rounding := skew(unit.Millisecond); least-rounding <= s && s <= most+rounding {
		return s
	}
	return least
}

// toHost converts a time. Zero and Never are no times, and stay.
func (s skew) toHost(t unit.Time) unit.Time {
	if t == 0 || t == unit.Never {
		return t
	}
	return t.Add(unit.Duration(s))
}

// fromHost converts the times in reports. None can be later than now, whatever the clock did meanwhile.
func (s skew) fromHost(reports []runner.Report, now unit.Time) {
	for i := range reports {
		switch r := &reports[i]; r.Kind {
		case runner.Began, runner.Settled, runner.Halted:
			r.At = min(r.At.Add(-unit.Duration(s)), now)
		case runner.Ended:
			end := min(r.Result.Span.End.Add(-unit.Duration(s)), now)
			r.Result.Span = unit.Span{Start: end.Add(-r.Result.Span.Length()), End: end}
		}
	}
}

// ofFiles is the skew to apply to the times of files. A small one is left, since it may be no more than
// the link's delay.
func (s skew) ofFiles() time.Duration {
	if d := unit.Duration(s).Std(); d.Abs() > time.Second/4 {
		return d
	}
	return 0
}
