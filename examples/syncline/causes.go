package main

import (
	"encoding/json"
	"strings"

	"go.yaml.in/yaml/v2"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/sync/cluster"
)

var causeWords = map[diff.Cause]string{
	diff.CauseManifest: "the manifest changed",
	diff.CauseLive:     "changed in the cluster",
}

// changesText lists the changed paths, each with what is known of its cause. An object that is created or
// deleted has no such paths.
func changesText(result diff.Result, indent string, withIgnored bool) (out text) {
	list := func(changes []diff.Change, look style, label string) {
		for _, change := range changes {
			if change.Path == "" {
				continue
			}
			out.add(span{look, indent + label + change.String()})
			if cause := causeOf(change); cause != "" {
				out.add(span{faint, indent + "  " + cause})
			}
		}
	}
	list(result.Changes, plain, "")
	if withIgnored {
		list(result.Ignored, faint, "ignored: ")
	}
	return out
}

// manualText lists the fields that were added by hand and stay, for a verbose listing.
func manualText(result diff.Result, indent string, verbose bool) (out text) {
	if !verbose {
		return nil
	}
	for _, field := range result.Manual {
		out.add(span{faint, indent + "added by hand: " + strings.TrimSuffix(field.String(), " -> (none)")})
		if field.Owner != nil {
			out.add(span{faint, indent + "  written by " + field.Owner.String()})
		}
	}
	if len(out) > 0 {
		out.add(span{cyan, indent + "RevertManualChanges=true would remove what was added by hand"})
	}
	return out
}

func causeOf(change diff.Change) string {
	var known []string
	if words, ok := causeWords[change.Cause]; ok {
		known = append(known, words)
	}
	if change.Owner != nil {
		known = append(known, "live value written by "+change.Owner.String())
	}
	return strings.Join(known, "; ")
}

// counsel gathers the advice on all objects, so that their ignore rules make one list.
type counsel struct {
	messages text
	rules    []diff.IgnoreRule
}

func (c *counsel) add(object cluster.Key, result diff.Result) {
	for _, advice := range result.Advice {
		c.messages.add(span{plain, "  " + object.String() + " " + strings.Join(advice.Paths, ", ") + ": "}, span{cyan, advice.Message})
		if advice.Rule != nil {
			c.rules = append(c.rules, *advice.Rule)
		}
	}
}

// text formats the advice. The ignore rules are not indented, so that they can be appended to a list in an existing file.
func (c *counsel) text() text {
	if len(c.messages) == 0 {
		return nil
	}
	out := append(text{{}, {{bold, "Advice"}}}, c.messages...)
	if len(c.rules) > 0 {
		out.add()
		out.add(span{faint, "# For an --ignore file. Add --option RespectIgnoreDifferences=true to keep a sync from writing these fields."})
		for row := range strings.Lines(rulesYAML(c.rules)) {
			out.add(span{plain, strings.TrimSuffix(row, "\n")})
		}
	}
	out.add()
	return out
}

// rulesYAML formats rules as YAML, by way of JSON for the fields' names and order. Rules hold only
// strings, so no step can fail.
func rulesYAML(rules []diff.IgnoreRule) string {
	var ordered []yaml.MapSlice
	data, _ := json.Marshal(rules)
	_ = yaml.Unmarshal(data, &ordered)
	data, _ = yaml.Marshal(ordered)
	return string(data)
}
