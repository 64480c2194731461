package options

import "strings"

// Effective is the outcome of an application's options and a resource's. The zero value gives the defaults.
type Effective struct {
	// Application and Resource come from [ParseApplication] and [ParseResource].
	Application, Resource Set
}

// Value is the setting of an option that takes effect.
type Value struct {
	Setting
	// Overrides are the settings that it beat: another value of the same option, or an option that it excludes.
	Overrides []Setting `json:"overrides,omitempty"`
}

// IsTrue reports whether the value is "true".
func (v Value) IsTrue() bool { return v.Value == True }

// String returns a phrase such as "Prune=false on the resource overrides Prune=true on the application".
func (v Value) String() string {
	beaten := make([]string, len(v.Overrides))
	for i, s := range v.Overrides {
		verb := " overrides "
		if s.Name != v.Name {
			verb = " takes precedence over "
		}
		beaten[i] = verb + s.String()
	}
	return v.Setting.String() + strings.Join(beaten, " and")
}

// beats maps an option to the options over which it takes precedence.
var beats = map[Name][]Name{Replace: {ServerSideApply}, CreateOnly: {Replace, Force}}

// Get returns an option's value. The resource wins over the application, in both directions. Replace=true wins
// over ServerSideApply=true from any level, so the latter then reads as false. CreateOnly=true wins over Replace=true
// and Force=true from any level.
func (e Effective) Get(name Name) Value {
	value := e.byLevel(name)
	if !value.IsTrue() {
		return value
	}
	for _, other := range beats[name] {
		if excluded := e.byLevel(other); excluded.IsTrue() {
			value.Overrides = append(value.Overrides, excluded.Setting)
		}
	}
	if name == ServerSideApply && e.byLevel(Replace).IsTrue() {
		return Value{Setting: Setting{Name: name, Value: False, Level: Default}}
	}
	return value
}

// Explain returns the values of those of the named options that were set, leaving out defaults.
func (e Effective) Explain(names ...Name) []Value {
	var values []Value
	for _, name := range names {
		if value := e.Get(name); value.Level != Default {
			values = append(values, value)
		}
	}
	return values
}

func (e Effective) byLevel(name Name) Value {
	onApplication, application := e.Application.get(name)
	onResource, resource := e.Resource.get(name)
	switch {
	case resource && application && onResource.Value != onApplication.Value:
		return Value{Setting: onResource, Overrides: []Setting{onApplication}}
	case resource:
		return Value{Setting: onResource}
	case application:
		return Value{Setting: onApplication}
	}
	value := Value{Setting: Setting{Name: name, Level: Default}}
	for _, d := range definitions {
		if d.Name == name {
			value.Value = d.Values[0]
		}
	}
	return value
}

func (s Set) get(name Name) (Setting, bool) {
	for _, setting := range s.settings {
		if setting.Name == name {
			return setting, true
		}
	}
	return Setting{}, false
}
