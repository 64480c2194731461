package options

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/syncline-io/syncline/internal/spelling"
)

// Set holds the options given at one level. The zero Set is empty.
type Set struct {
	settings []Setting
	warnings []string
	unclear  bool
	// garbled has the protective options that were given a bad value, each set to its safest.
	garbled []Setting
}

// Settings returns the options that count, in the order given.
func (s Set) Settings() []Setting { return slices.Clone(s.settings) }

// Warnings describes what was forgiven or ignored, with the right form.
func (s Set) Warnings() []string { return slices.Clone(s.warnings) }

// Understood is false if an option was unknown or had a bad value. It may be a misspelt protection, so an object
// that has such a Set must not be deleted.
func (s Set) Understood() bool { return !s.unclear }

// Cautious returns the Set to use in spite of a parse error, in which a misspelt protection still protects. Prune, Delete,
// Replace, Force and ForceConflicts with a bad value become false, CreateOnly becomes true, and TakeOver becomes never. If
// one option of the pair "ServerSideApply=true,Validate=false" has a bad value, it gets its value in that pair, so that the
// object is still only patched.
func (s Set) Cautious() Set {
	mentions := func(name Name) bool {
		return slices.ContainsFunc(slices.Concat(s.settings, s.garbled), func(given Setting) bool { return given.Name == name && given.Value == safest[name] })
	}
	onlyPatches := mentions(ServerSideApply) && mentions(Validate)
	s.settings = slices.Clone(s.settings)
	for _, safe := range s.garbled {
		if onlyPatches || safe.Name != ServerSideApply && safe.Name != Validate {
			s.settings = append(slices.DeleteFunc(s.settings, func(given Setting) bool { return given.Name == safe.Name }), safe)
		}
	}
	return s
}

// safest has the protective value of each option that can protect an object. ServerSideApply and Validate
// protect only together.
var safest = map[Name]string{
	Prune: False, Delete: False, Replace: False, Force: False, ForceConflicts: False, CreateOnly: True, TakeOver: Never,
	ServerSideApply: True, Validate: False,
}

// ParseApplication reads an application's list, such as ["CreateNamespace=true"]. With an error, which names every
// bad item, the Set still holds the good ones.
//
// Of two values of one option the first counts, except that the propagation policy background beats foreground, which
// beats orphan.
func ParseApplication(list []string) (Set, error) {
	p := parser{level: Application}
	for _, item := range list {
		p.syncOption(item)
	}
	return p.set, errors.Join(p.errs...)
}

// ParseResource reads the options in an object's annotations. With an error, which names every bad item, the Set
// still holds the good ones.
func ParseResource(annotations map[string]string) (Set, error) {
	p := parser{level: Resource}
	for item := range strings.SplitSeq(annotations[SyncAnnotation], ",") {
		p.syncOption(strings.TrimSpace(item))
	}
	for item := range strings.SplitSeq(annotations[CompareAnnotation], ",") {
		p.compareOption(strings.TrimSpace(item))
	}
	return p.set, errors.Join(p.errs...)
}

type parser struct {
	level Level
	set   Set
	errs  []error
}

func (p *parser) warn(format string, args ...any) {
	p.set.warnings = append(p.set.warnings, fmt.Sprintf(format, args...))
}

func (p *parser) fail(format string, args ...any) {
	p.set.unclear = true
	p.errs = append(p.errs, fmt.Errorf(format, args...))
}

func (p *parser) garble(name Name) {
	if value, protects := safest[name]; protects {
		p.set.garbled = append(p.set.garbled, Setting{Name: name, Value: value, Level: p.level})
	}
}

func (p *parser) syncOption(item string) {
	name, value, _ := strings.Cut(strings.Join(strings.Fields(item), ""), "=")
	value = strings.ToLower(value)
	d, known := define(name)
	exact := string(d.Name) + "=" + value
	switch {
	case strings.TrimSpace(item) == "":
	case isDiffSwitch(name):
		p.diffSwitch(item)
	case !known:
		p.unknown(item, name, value)
	case d.Name == IgnoreExtraneous:
		p.warn("option %q is ignored here: write %s in the annotation %s", item, IgnoreExtraneous, CompareAnnotation)
	case !slices.Contains(d.Values, value):
		p.garble(d.Name)
		p.fail("option %q has a bad value: %s takes %s", item, d.Name, strings.Join(d.Values, ", "))
	case item != exact && (d.Name == Replace || d.Name == Force):
		if value == False {
			p.garble(d.Name)
		}
		p.fail("option %q can destroy data, so it must be written exactly: %s", item, exact)
	case !slices.Contains(d.Levels, p.level):
		p.warn("option %q is ignored on the %s: %s", item, p.level, rightPlace(d, exact))
	default:
		if item != exact {
			p.warn("option %q is read as %s", item, exact)
		}
		p.add(Setting{Name: d.Name, Value: value, Level: p.level})
	}
}

func rightPlace(d Definition, exact string) string {
	if slices.Contains(d.Levels, Resource) {
		return fmt.Sprintf("write %s in a resource's annotation %s", exact, SyncAnnotation)
	}
	return fmt.Sprintf("set %s on the application", exact)
}

func (p *parser) compareOption(item string) {
	name, _, _ := strings.Cut(strings.Join(strings.Fields(item), ""), "=")
	d, known := define(name)
	switch {
	case item == "":
	case isDiffSwitch(name):
		p.diffSwitch(item)
	case d.Name == IgnoreExtraneous && strings.Contains(item, "="):
		p.fail("option %q has a bad value: %s takes none", item, IgnoreExtraneous)
	case d.Name == IgnoreExtraneous:
		if item != string(IgnoreExtraneous) {
			p.warn("option %q is read as %s", item, IgnoreExtraneous)
		}
		p.add(Setting{Name: IgnoreExtraneous, Value: True, Level: p.level})
	case known:
		p.set.unclear = p.set.unclear || d.Name == Prune || d.Name == Delete
		p.warn("option %q is ignored among the compare options: %s", item, rightPlace(d, item))
	default:
		p.set.unclear = true
		p.warn("unknown compare option %q is ignored: a resource has only %s", item, IgnoreExtraneous)
	}
}

// isDiffSwitch reports whether name is a compare option of Applications. It can turn up on a resource that
// is an Application.
func isDiffSwitch(name string) bool {
	return strings.EqualFold(name, "ServerSideDiff") || strings.EqualFold(name, "IncludeMutationWebhook")
}

func (p *parser) diffSwitch(item string) {
	p.warn("option %q is ignored here: it counts only in an Application's annotation %s, for that Application's resources",
		item, CompareAnnotation)
}

func (p *parser) unknown(item, name, value string) {
	p.set.unclear = true
	if before, after, likeYAML := strings.Cut(name, ":"); likeYAML {
		name, value = before, strings.ToLower(after)
	}
	d := nearest(name)
	if !slices.Contains(d.Values, value) {
		value = d.Values[1]
	}
	suggestion := string(d.Name) + "=" + value
	if d.Name == IgnoreExtraneous {
		suggestion = string(d.Name)
	}
	p.warn("unknown option %q is ignored: the nearest is %s", item, suggestion)
}

// add records a setting. Of two values of one option it keeps the first, except that propagation policies are ranked.
func (p *parser) add(s Setting) {
	i := slices.IndexFunc(p.set.settings, func(given Setting) bool { return given.Name == s.Name })
	if i < 0 {
		p.set.settings = append(p.set.settings, s)
		return
	}
	kept := &p.set.settings[i]
	if kept.Value == s.Value {
		return
	}
	rank := []string{Background, Foreground, Orphan}
	if slices.Index(rank, s.Value) < slices.Index(rank, kept.Value) {
		*kept, s = s, *kept
	}
	p.warn("option %s is given twice: %s counts and %s does not", s.Name, kept.Value, s.Value)
}

func nearest(name string) Definition {
	const longest = 64 // bounds the work for a long item
	name = strings.ToLower(name[:min(len(name), longest)])
	return slices.MinFunc(definitions, func(a, b Definition) int {
		return spelling.Distance(name, strings.ToLower(string(a.Name))) - spelling.Distance(name, strings.ToLower(string(b.Name)))
	})
}
