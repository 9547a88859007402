package unit_test

import (
	"flag"
	"fmt"
	"math"
	"math/big"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"charter/internal/unit"
)

// The properties try the same cases each time, unless -rapid.seed names others.
func init() { _ = flag.Set("rapid.seed", "1") }

// checkParser checks texts that must give a value, and texts whose error must hold a phrase.
func checkParser[T comparable](t *testing.T, parse func(string) (T, error), good map[string]T, bad map[string]string) {
	t.Helper()
	for text, want := range good {
		if got, err := parse(text); err != nil || got != want {
			t.Errorf("%q: got %v, %v; want %v", text, got, err, want)
		}
	}
	for text, want := range bad {
		if got, err := parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, %v; want an error with %q", text, got, err, want)
		}
	}
}

func TestParseDuration(t *testing.T) {
	checkParser(t, unit.ParseDuration, map[string]unit.Duration{
		"90s": 90 * unit.Second, "1h30m": 90 * unit.Minute, "1H 30M": 90 * unit.Minute, "1.5h": 90 * unit.Minute,
		"2d": 2 * unit.Day, "2 hours": 2 * unit.Hour, "1w": 7 * unit.Day, "250ms": 250, "0s": 0, "0.0001s": 1,
		"1:30:00": 90 * unit.Minute, "100:00:00": 100 * unit.Hour, "2-12:00:00": 60 * unit.Hour,
		"2-12:30": 60*unit.Hour + 30*unit.Minute, "3650d": unit.MaxDuration,
	}, map[string]string{
		"30": "write 30s, 30m or 30h", "0": "needs a unit", "": "not a duration", "-5m": "not a duration",
		"1h30": "not a duration", "30m1h": "not a duration", "1h1h": "not a duration", "1,5h": "not a duration",
		"1:60:00": "not a duration", "1-24": "not a duration", "1:2:3:4": "not a duration", "1::": "not a duration",
		"unlimited": "not a duration", "3650d1ms": "too long", "18446744073709551617s": "too long",
		"99999999999999999999-0": "too long",
	})
}

// Another scheduler read 4:00 as four hours and 2-12 as no limit. Slurm reads four minutes and 60 hours.
func TestSlurmShortFormsAreNotMisread(t *testing.T) {
	checkParser(t, unit.ParseDuration,
		map[string]unit.Duration{"2-12": 60 * unit.Hour},
		map[string]string{"4:00": "write 4m00s or 4h00m"})
}

func TestParseBytes(t *testing.T) {
	checkParser(t, unit.ParseBytes, map[string]unit.Bytes{
		"512M": 512 * unit.MiB, "16g": 16 * unit.GiB, "16GiB": 16 * unit.GiB, "16 GB": 16 * unit.GiB, "2Gi": 2 * unit.GiB,
		"1.5G": 1536 * unit.MiB, "0.1k": 103, "0B": 0, "1024T": unit.MaxMemory,
	}, map[string]string{
		"512": "write 512M or 512G", "": "not a size", "G": "not a size", "-1G": "not a size", "1,5G": "not a size",
		"4 gigs": "not a size", "1025T": "too large", "16777216T": "too large",
	})
}

func TestParseCPUs(t *testing.T) {
	checkParser(t, unit.ParseCPUs, map[string]unit.CPUs{"2": 2000, "0.5": 500, ".25": 250, "010": 10000, "1.0000": 1000},
		map[string]string{
			"0": "out of range", "0.0001": "out of range", "1000001": "out of range", "1.0005": "finer",
			"-1": "not a number", "500m": "not a number", "1e3": "not a number", "": "not a number",
		})
}

func TestParseMoney(t *testing.T) {
	checkParser(t, unit.ParseMoney, map[string]unit.Money{
		"40": 40 * unit.Dollar, "$40": 40 * unit.Dollar, "40.50": 40_500_000, "0": 0, "0.29999999999999993": 299_999,
	}, map[string]string{"-1": "not an amount", "1,000": "comma", "€4": "not an amount", "$": "not an amount", "1000000001": "too much"})
}

func TestParseSeconds(t *testing.T) {
	checkParser(t, unit.ParseSeconds, map[string]int64{
		"0": 0, "90": 90_000, "1.5": 1500, "0.30000000000000004": 300, "0.2999999": 300, "0.0004": 0, "0.0005": 1,
		"1e+05": 100_000_000, "1.5E-2": 15, "1700000000": 1_700_000_000_000,
	}, map[string]string{
		"": "not a number", "-1": "sign", "1,5": "comma", "NaN": "not a number", "1e": "not a number", "1x5": "not a number",
		"1e99": "too many", "9223372036854775808": "too many",
	})
}

func TestParseCount(t *testing.T) {
	checkParser(t, func(text string) (int, error) { return unit.ParseCount(text, 1, 100) },
		map[string]int{"1": 1, "010": 10, "4.0": 4, "100": 100},
		map[string]string{"0": "from 1 to 100", "101": "from 1 to 100", "1.5": "whole", "0x10": "whole", "18446744073709551617": "whole"})
}

func TestParsePerMille(t *testing.T) {
	checkParser(t, unit.ParsePerMille, map[string]int{"5%": 50, "0%": 0, "99.9 %": 999},
		map[string]string{"100%": "99.9%", "0.05%": "one decimal", "5": "percentage", "-5%": "percentage"})
}

func TestString(t *testing.T) {
	for value, want := range map[fmt.Stringer]string{
		90 * unit.Minute: "1h30m", 2 * unit.Day: "2d", unit.Duration(1500): "1.5s", unit.Duration(0): "0s", -unit.Hour: "-1h",
		4 * unit.GiB: "4GiB", 1536 * unit.MiB: "1.5GiB", 1200 * unit.MiB: "1200MiB", unit.Bytes(0): "0B", unit.Bytes(1025): "1025B",
		unit.CPUs(500): "0.5", 40 * unit.Dollar: "$40.00", unit.Money(-12_500): "-$0.0125",
		unit.Resources{CPUs: 2 * unit.CPU, Memory: 4 * unit.GiB, GPUs: 1}: "2 CPUs, 4GiB, 1 GPU",
		unit.Resources{CPUs: unit.CPU}:                                    "1 CPU",
	} {
		if got := value.String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if got := string(unit.AppendSeconds([]byte("t="), math.MinInt64)); got != "t=-9223372036854775.808" {
		t.Errorf("got %q", got)
	}
}

type quantity interface {
	~int64
	fmt.Stringer
}

type failer interface {
	Fatalf(format string, args ...any)
}

func checkParsesBack[T quantity](t failer, parse func(string) (T, error), value T) {
	if got, err := parse(value.String()); err != nil || got != value {
		t.Fatalf("%d prints as %q, which gives %d, %v", value, value, got, err)
	}
}

func TestValuesParseBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		upTo := func(most int64) int64 { return rapid.Int64Range(1, most).Draw(t, "n") }
		checkParsesBack(t, unit.ParseDuration, unit.Duration(upTo(int64(unit.MaxDuration))))
		checkParsesBack(t, unit.ParseBytes, unit.Bytes(upTo(1024)<<upTo(40)))
		checkParsesBack(t, unit.ParseBytes, unit.Bytes(upTo(int64(unit.MaxMemory))))
		checkParsesBack(t, unit.ParseCPUs, unit.CPUs(upTo(int64(unit.MaxCPUs))))
		checkParsesBack(t, unit.ParseMoney, unit.Money(upTo(int64(unit.MaxMoney))))
		ms := upTo(unit.MaxSeconds * 1000)
		if got, err := unit.ParseSeconds(string(unit.AppendSeconds(nil, ms))); err != nil || got != ms {
			t.Fatalf("%d ms gives %d, %v", ms, got, err)
		}
	})
}

func TestDecimalsMatchRationalArithmetic(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		number := rapid.StringMatching(`[0-9]{1,3}\.[0-9]{1,30}`).Draw(t, "number")
		exact, _ := new(big.Rat).SetString(number)
		exact.Mul(exact, big.NewRat(int64(unit.TiB), 1))
		want := new(big.Int).Quo(exact.Num(), exact.Denom()).Int64()
		if !exact.IsInt() {
			want++
		}
		if got, err := unit.ParseBytes(number + "T"); err != nil || int64(got) != want {
			t.Fatalf("got %d, %v; want %d", got, err, want)
		}
	})
}

func checkAccepted[T quantity](t *testing.T, parse func(string) (T, error), text string) {
	if value, err := parse(text); err == nil {
		checkParsesBack(t, parse, value)
	}
}

func FuzzQuantities(f *testing.F) {
	for _, seed := range []string{"1h30m", "2-12:00:00", "1.5GiB", "$40.50", "0.5", "1e+05", "V100:1", "5%"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		checkAccepted(t, unit.ParseDuration, text)
		checkAccepted(t, unit.ParseBytes, text)
		checkAccepted(t, unit.ParseCPUs, text)
		checkAccepted(t, unit.ParseMoney, text)
		if ms, _ := unit.ParseSeconds(text); ms < 0 || ms > unit.MaxSeconds*1000 {
			t.Fatalf("%d ms", ms)
		}
		if _, n, _ := unit.ParseGPUs(text); n < 0 || n > unit.MaxGPUs {
			t.Fatalf("%d GPUs", n)
		}
		if n, _ := unit.ParsePerMille(text); n < 0 || n >= 1000 {
			t.Fatalf("%d per mille", n)
		}
	})
}

func TestParsePriceRoundsUp(t *testing.T) {
	checkParser(t, unit.ParsePrice, map[string]unit.Money{
		"0.199": 199_000, "$ 2": 2 * unit.Dollar, "5e-05": 50, "0.0000001": 1, "0.1000001": 100_001, "0": 0,
	}, map[string]string{
		"0,25": "has a comma", "-1": "not a number", "$": `"$" is not a number`, "1e": "not a number", "1e99": "too large",
	})
}

func TestParseFactor(t *testing.T) {
	checkParser(t, unit.ParseFactor, map[string]unit.Factor{"1.0": unit.Same, "0.89": 890_000, "0.001": 1000, "1e3": 1000 * unit.Same},
		map[string]string{"0": "out of range", "1001": "out of range", "2x": "not a number"})
}
