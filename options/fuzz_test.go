package options_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/options"
)

func FuzzOptionsAreValidAndReadBack(f *testing.F) {
	f.Add("Prune=false, Replace=true,Prune=confirm", "IgnoreExtraneous")
	f.Add("force = TRUE,Delete:false,Prnue=no", "ignoreextraneous=1,Prune=false")
	f.Add("PrunePropagationPolicy=orphan,PrunePropagationPolicy=Background,CreateNamespace=true", "ServerSideDiff=true")
	f.Fuzz(func(t *testing.T, sync, compare string) {
		items := strings.Split(sync, ",")
		application, err := options.ParseApplication(items)
		require.False(t, err != nil && application.Understood())
		again, err := options.ParseApplication(spellValid(t, application, options.Application))
		require.NoError(t, err)
		require.Equal(t, application.Settings(), again.Settings())
		require.Empty(t, again.Warnings())

		resource, err := options.ParseResource(map[string]string{options.SyncAnnotation: sync, options.CompareAnnotation: compare})
		require.False(t, err != nil && resource.Understood())
		for _, item := range spellValid(t, resource, options.Resource) {
			if item == "Replace=true" || item == "Force=true" {
				require.Contains(t, sync, item, "an option that destroys data was guessed")
			}
		}
	})
}

// spellValid returns a Set's options in their exact form, each of which must be defined for the level.
func spellValid(t *testing.T, set options.Set, level options.Level) (items []string) {
	definitions := options.Definitions()
	for _, s := range set.Settings() {
		i := slices.IndexFunc(definitions, func(d options.Definition) bool { return d.Name == s.Name })
		require.GreaterOrEqual(t, i, 0, "%s is unknown, or counts twice", s.Name)
		require.Contains(t, definitions[i].Values, s.Value)
		require.Contains(t, definitions[i].Levels, level)
		definitions = slices.Delete(definitions, i, i+1)
		items = append(items, string(s.Name)+"="+s.Value)
	}
	return items
}
