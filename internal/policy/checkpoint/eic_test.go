package checkpoint

import (
	"reflect"
	"slices"
	"testing"

	"charter/internal/plan"
	"charter/internal/unit"
)

// Times are minutes and prices cents. A task of 240 starts at 570, with a bid of 10.
var example = prices(
	-100, 2, // too little for a third interval
	0, 3, 60, 8, 100, 12, 160, 3, 240, 8, // up for 60 + 40 + 80 + 60 = 240
	300, 6, 390, 8, 420, 12, 450, 8, 540, 6, // up for 90 + 30 + 90 + 30 = 240, by 570
	650, 7, 700, 9, 730, 12, 760, 3, // the future
)

// The newer interval has the weight 2 and the older 1. Their lowest prices are 6 and 3, whose weighted mean
// is (2 x 6 + 3) / 3 = 5. So the price threshold is (5 + 10) / 2 = 7.5.
//
//	price  interval  stays          mean  F              mean x (1 - F)  time threshold
//	3      older     60, 80         70    0              70              70
//	6      newer     90, 30         60    0              60              60
//	8      newer     30 (lost), 90  60    30/120 = 0.25  45
//	       older     40 (lost), 60  50    40/100 = 0.4   30              (2 x 45 + 30) / 3 = 40
func TestEICsThresholdsFollowThePapersEquations(t *testing.T) {
	r := &plan.Run{Now: minute(570), Whole: 240 * unit.Minute}
	r.Zone = plan.Zone{Series: example.Until(r.Now), Visible: true, Bid: bid}
	intervals := []unit.Span{{Start: minute(300), End: minute(570)}, {Start: 0, End: minute(300)}}
	if got := r.Zone.Intervals(r.Now, bid, r.Whole); !slices.Equal(got, intervals) {
		t.Errorf("the intervals are %v, want %v", got, intervals)
	}
	want := thresholds{
		price:  15 * cent / 2,
		prices: []unit.Money{3 * cent, 6 * cent, 8 * cent},
		times:  []unit.Duration{70 * unit.Minute, 60 * unit.Minute, 40 * unit.Minute},
	}
	if got := estimate(recentStays(r), bid); !reflect.DeepEqual(got, want) {
		t.Errorf("the thresholds are %d, want %d", got, want)
	}
}

// A save or a restore takes 5.
//
//	570  The price is 6, so the task saves after 60, at 630. That holds 60.
//	650  A rise to 7 is under the price threshold. History lacks 7, and 8 is the dearer of the nearest, so
//	     it saves after 40, at 690. That holds 60 + 55 = 115.
//	700  A rise to 9 is over the threshold: it saves at once. That holds 120. The next would be at 705 + 40.
//	730  The machine is reclaimed, with the 25 since 705.
//	760  It restores. The price is 3, so it saves at 765 + 70 = 835, and does the last 50 from 840.
func TestEICSavesAtEachThresholdAndRecovers(t *testing.T) {
	c := Walk(example, minute(2000), EIC{}, taskOf(minute(570), 240*unit.Minute))
	wantCourse(t, c, "save 630, save 690, save 700, save 835, lose 25 at 730, 0 left at 890")
}

// The one stay at 4 ended in a reclaim, so F is 1 and the threshold 0.
func TestEICWorksBetweenSavesAtAPriceThatAlwaysFailed(t *testing.T) {
	c := Walk(prices(-60, 4, -30, 12, 0, 4), minute(2000), EIC{}, taskOf(0, 15*unit.Minute))
	wantCourse(t, c, "save 5, save 15, 0 left at 25")
}
