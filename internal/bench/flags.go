package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// settings are what the flags choose.
type settings struct {
	cases                      []benchCase
	contenders                 []contender
	objects, apps              int
	manyApps, fleetApps, edits int
	idle                       time.Duration
	repeats, scaleRepeats      int
	profiles, fixtures         string
}

func parseFlags(args []string, usage io.Writer) (settings, error) {
	var s settings
	caseNames := names(cases, func(c benchCase) string { return c.name })
	contenderNames := names(contenders, func(c contender) string { return c.name })
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	flags.SetOutput(usage)
	chosenCases := flags.String("cases", strings.Join(caseNames, ","), "the cases to run")
	chosenContenders := flags.String("contenders", strings.Join(contenderNames, ","), "the contenders to run")
	flags.IntVar(&s.objects, "objects", 1000, "objects in the application; scale and step have 10 times as many, and foreign adds 20 times as many")
	flags.IntVar(&s.apps, "apps", 200, "applications in the case apps")
	flags.IntVar(&s.manyApps, "many", 1000, "applications in the case many")
	flags.IntVar(&s.fleetApps, "fleet", 5000, "applications in the case fleet")
	flags.IntVar(&s.edits, "edits", 200, "applications of the case fleet that are edited by hand, if it has as many")
	flags.DurationVar(&s.idle, "idle", 5*time.Second, "length of each idle window in the case fleet")
	flags.IntVar(&s.repeats, "repeats", 3, "runs of each piece of work; short ones are run three times as often")
	flags.IntVar(&s.scaleRepeats, "scale-repeats", 1, "runs of the cases scale and many")
	flags.StringVar(&s.profiles, "profiles", "", "write CPU and heap profiles of Syncline's last run of each piece of work to this `directory`")
	flags.StringVar(&s.fixtures, "fixtures", "", "keep the objects that the case diff compares in this `directory`")
	if err := flags.Parse(args); err != nil {
		return s, err
	}
	if flags.NArg() > 0 {
		return s, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}
	if min(s.objects, s.manyApps, s.repeats, s.scaleRepeats) < 1 || min(s.apps, s.fleetApps, s.edits) < 2 {
		return s, errors.New("-objects, -many, -repeats and -scale-repeats must be at least 1, and -apps, -fleet and -edits at least 2")
	}
	if s.idle <= 0 {
		return s, errors.New("-idle must be longer than 0")
	}
	var caseErr, contenderErr error
	s.cases, caseErr = choose("-cases", *chosenCases, cases, caseNames)
	s.contenders, contenderErr = choose("-contenders", *chosenContenders, contenders, contenderNames)
	if err := errors.Join(caseErr, contenderErr); err != nil {
		return s, err
	}
	err := errors.Join(prepareDir(&s.profiles), prepareDir(&s.fixtures))
	return s, err
}

func names[T any](all []T, name func(T) string) []string {
	list := make([]string, len(all))
	for i, item := range all {
		list[i] = name(item)
	}
	return list
}

// choose returns the items that a comma-separated list names, in the order of all.
func choose[T any](flagName, list string, all []T, known []string) ([]T, error) {
	wanted := strings.Split(strings.ReplaceAll(list, " ", ""), ",")
	for _, name := range wanted {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("%s: %q is none of %s", flagName, name, strings.Join(known, ", "))
		}
	}
	var chosen []T
	for i, name := range known {
		if slices.Contains(wanted, name) {
			chosen = append(chosen, all[i])
		}
	}
	return chosen, nil
}

// prepareDir makes the directory, if one is named, and its path absolute.
func prepareDir(path *string) (err error) {
	if *path == "" {
		return nil
	}
	if *path, err = filepath.Abs(*path); err != nil {
		return err
	}
	return os.MkdirAll(*path, 0o755)
}
