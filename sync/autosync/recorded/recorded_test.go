package recorded_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync/autosync"
	"github.com/syncline-io/syncline/sync/autosync/recorded"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/source"
)

var withValues = []source.Spec{{RepoURL: "https://git.example/shop.git", Path: "chart", Helm: &source.Helm{Values: "password: hunter2"}}}

func ExampleSource() {
	s, err := recorded.Source([]source.Spec{{RepoURL: "https://git.example/shop.git", Path: "chart", Helm: &source.Helm{Values: "password: hunter2"}}})
	config := autosync.Config{Source: s}
	recorded.Restore(&config, func(specs []source.Spec) (render.Renderer, error) { return source.New(specs, source.Options{}) })

	shown := recorded.Shown(config.Source)[0]
	fmt.Println(shown.Path, shown.Helm.Values, err)
	// Output: chart (hidden) <nil>
}

func TestSourcesComeBackOnlyWithTheirSecret(t *testing.T) {
	s, err := recorded.Source(withValues)
	require.NoError(t, err)
	assert.Equal(t, "(hidden)", recorded.Shown(s)[0].Helm.Values)

	var config autosync.Config
	var restored []source.Spec
	recorded.Restore(&config, func(specs []source.Spec) (render.Renderer, error) {
		restored = specs
		return render.Objects(), nil
	})
	_, err = config.RendererFor(t.Context(), s)
	require.NoError(t, err)
	assert.Equal(t, withValues, restored)
	repositories, err := config.RepositoriesOf(s)
	require.NoError(t, err)
	assert.Equal(t, []string{withValues[0].RepoURL}, repositories)
	_, err = config.RendererFor(t.Context(), autosync.Source{Parameters: s.Parameters})
	assert.ErrorIs(t, err, recorded.ErrUnusable)
}

func TestFollowedIn(t *testing.T) {
	followed := func(entries ...autosync.Entry) (recorded.Followed, error) {
		for i := range entries {
			entries[i].ID, entries[i].Revision = int64(i+1), "r"
		}
		return recorded.FollowedIn(autosync.History{Entries: entries})
	}
	at := func(specs ...source.Spec) autosync.Source {
		s, err := recorded.Source(specs)
		require.NoError(t, err)
		return s
	}
	automated, manual := autosync.Entry{Automated: true, Source: at(source.Spec{Path: "auto"})}, autosync.Entry{Source: at(source.Spec{Path: "manual"})}
	rollback := autosync.Entry{RollbackTo: 1, Source: at(source.Spec{Path: "rollback"})}
	for want, entries := range map[string][]autosync.Entry{"auto": {automated, manual, rollback}, "manual": {manual, rollback}, "rollback": {rollback}} {
		got, err := followed(entries...)
		require.NoError(t, err)
		assert.Equal(t, []source.Spec{{Path: want}}, got.Specs)
		assert.False(t, got.PlacesOnly)
	}
	got, err := followed(autosync.Entry{Source: at(withValues...)})
	require.NoError(t, err)
	assert.True(t, got.PlacesOnly)
	assert.Equal(t, []source.Spec{{RepoURL: withValues[0].RepoURL, Path: "chart"}}, got.Specs)

	_, err = followed(autosync.Entry{Source: autosync.Source{Parameters: []byte(`{"mine": 1}`)}})
	assert.ErrorIs(t, err, recorded.ErrUnusable)
}
