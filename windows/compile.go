package windows

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"
)

// maxArgoDescription is the longest description, in bytes, that Argo CD's API accepts.
const maxArgoDescription = 255

// Set is a compiled list of windows. It is immutable and safe for concurrent
// use. A nil *Set has no windows and allows everything.
type Set struct {
	windows  []*compiled
	warnings []string
}

type compiled struct {
	Window
	number   int
	selector selector
	timeline timeline
}

func (c *compiled) name() string {
	return fmt.Sprintf("window %d (%s)", c.number, c.Window)
}

// Compile checks the windows and prepares them for use. The error joins every
// fault, each naming its window, counted from 1. The Set is then nil and would
// allow everything, so a caller must treat the error as blocking.
func Compile(windows []Window) (*Set, error) {
	set := &Set{}
	var all []error
	for i, w := range windows {
		c, faults := compile(i+1, w)
		for _, fault := range faults {
			all = append(all, fmt.Errorf("%s: %w", c.name(), fault))
		}
		for _, doubt := range doubts(w, windows[:i]) {
			set.warnings = append(set.warnings, c.name()+": "+doubt)
		}
		set.windows = append(set.windows, c)
	}
	if len(all) > 0 {
		return nil, errors.Join(all...)
	}
	return set, nil
}

// Warnings lists what is valid but probably not meant, such as a window that matches nothing.
func (s *Set) Warnings() []string {
	if s == nil {
		return nil
	}
	return slices.Clone(s.warnings)
}

func (s *Set) matching(t Target) []*compiled {
	if s == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.windows), func(c *compiled) bool { return !c.selector.matches(t) })
}

func compile(number int, w Window) (*compiled, []error) {
	var faults []error
	if w.Kind != Allow && w.Kind != Deny {
		faults = append(faults, fmt.Errorf("kind %q is neither %q nor %q", w.Kind, Allow, Deny))
	}
	zone, err := loadZone(w.TimeZone)
	if err != nil {
		faults = append(faults, err)
		zone = time.UTC // to find the other faults too
	}
	line, timeFaults := compileTimeline(w, zone)
	sel, globFaults := compileSelector(w)
	return &compiled{Window: w.clone(), number: number, selector: sel, timeline: line},
		slices.Concat(faults, timeFaults, globFaults)
}

func compileTimeline(w Window, zone *time.Location) (timeline, []error) {
	recurs := w.Schedule != "" || w.Duration != "" || w.EndSchedule != ""
	dated := w.Start != "" || w.End != ""
	switch {
	case recurs == dated:
		return nil, []error{errors.New("give either schedule with duration or endSchedule, or start and end")}
	case dated:
		return compileRange(w, zone)
	default:
		return compileRecurrence(w, zone)
	}
}

func doubts(w Window, before []Window) []string {
	var found []string
	patterns := slices.Concat(w.Applications, w.Namespaces, w.Clusters)
	if len(patterns) == 0 {
		found = append(found, `it matches nothing: list applications, namespaces or clusters ("*" for all)`)
	}
	for _, pattern := range patterns {
		if strings.HasPrefix(pattern, "!") {
			found = append(found, fmt.Sprintf(`%q is no negation: in a window "!" is an ordinary character`, pattern))
		}
	}
	if len(w.Description) > maxArgoDescription {
		found = append(found, fmt.Sprintf("Argo CD refuses a description of more than %d bytes", maxArgoDescription))
	}
	if i := slices.IndexFunc(before, func(e Window) bool {
		e.Description = w.Description
		return reflect.DeepEqual(e, w)
	}); i >= 0 {
		found = append(found, fmt.Sprintf("it repeats window %d", i+1))
	}
	return found
}
