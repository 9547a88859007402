package history

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"charter/internal/job"
)

// How names are found in that of a file, in lower case.
var (
	// AWS's us-east-1a, or its region, and Google's us-central1-a.
	zoneName = regexp.MustCompile(`(?:^|[^a-z])([a-z]+(?:-gov)?-(?:north|south|east|west|central){1,2}(?:-\d[a-z]?|\d+(?:-[a-z])?))(?:$|[^a-z\d])`)
	// AWS's m7i.large.
	typeName = regexp.MustCompile(`(?:^|[^a-z\d])([a-z]{1,3}\d[a-z\d]*(?:-flex)?\.(?:nano|micro|small|medium|\d*x?large|metal(?:-\d+xl)?))`)
	// SkyPilot's v100_8.
	gpusName = regexp.MustCompile(`(?:^|_)([a-z]\d+[a-z]?)_(\d{1,2})(?:$|\.)`)
)

// takeNames fills in the names that the track lacks from those in a label.
func (t *track) takeNames(label string) {
	if t.named {
		return
	}
	label = strings.ToLower(label)
	if match := zoneName.FindStringSubmatch(label); match != nil {
		t.zone = cmp.Or(t.zone, match[1])
	}
	if match := typeName.FindStringSubmatch(label); match != nil {
		t.machine = cmp.Or(t.machine, match[1])
	}
	if match := gpusName.FindStringSubmatch(label); match != nil {
		t.gpus = cmp.Or(t.gpus, strings.ToUpper(match[1])+":"+match[2])
	}
}

// OutsideRegion reports whether the name of a zone shows that it is in another region.
func OutsideRegion(zone, region string) bool {
	zone = strings.ToLower(zone)
	return zoneName.MatchString(zone) && !strings.HasPrefix(zone, strings.ToLower(region))
}

// nameTypes gives a track with no type that of the tracks that complete it, if they have only one, or else asks typeOf.
func nameTypes(tracks []*track, typeOf func(gpus string) (string, error)) error {
	typed := slices.DeleteFunc(slices.Clone(tracks), func(t *track) bool { return t.machine == "" })
	for _, t := range tracks {
		if t.machine != "" {
			continue
		}
		var names []string
		for _, other := range typed {
			if t.completes(other) {
				names = append(names, other.machine)
			}
		}
		var err error
		switch names = slices.CompactFunc(names, strings.EqualFold); {
		case len(names) == 1:
			t.machine = names[0]
		case typeOf == nil:
			t.machine = t.gpus
		default:
			if t.machine, err = typeOf(t.gpus); err != nil {
				return fmt.Errorf("%s: it does not name its machine type; %w", t.path, err)
			}
		}
	}
	return nil
}

// completes reports whether one track has the prices and the other the availability of what may be one market.
func (t *track) completes(other *track) bool {
	sameGPUs := t.gpus == other.gpus || t.gpus == "" || other.gpus == ""
	return sameGPUs && strings.EqualFold(t.zone, other.zone) && (t.up == nil) != (other.up == nil) && (t.prices == nil) != (other.prices == nil)
}

func checkName(text string) error {
	if len(text) > job.MaxNameBytes || !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		return fmt.Errorf("%.40q cannot be a name; give up to %d bytes of UTF-8 on one line", text, job.MaxNameBytes)
	}
	return nil
}
