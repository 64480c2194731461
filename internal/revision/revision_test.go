package revision_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/syncline-io/syncline/internal/revision"
)

func TestPinsAreCutFromAnyRevision(t *testing.T) {
	pins := revision.Pins{revision.Key("my chart", "a"): "1.0.0+b@sha256:00", revision.Key("", "b"): "4f2a"}
	for _, own := range []string{"", "main", "1.0.0+build", "~1.2", ">=1.0.0 ~1.2", "a=b"} {
		for _, want := range []revision.Pins{pins, {}} {
			gotOwn, got := revision.Cut(own + want.String())
			assert.Equal(t, own, gotOwn)
			assert.Equal(t, want, got)
		}
	}
}

func TestASourceWithoutPinsCoversItselfWithAny(t *testing.T) {
	const one, two = "~db.1a2b3c4d=1", "~db.1a2b3c4d=2"
	for _, tt := range []struct {
		named, latest string
		want          bool
	}{
		{"a", "a", true}, {"a", "a" + one, true}, {"a" + one, "a" + one, true}, {"a,b" + one, "a" + two + ",b" + one, true},
		{"a", "b", false}, {"a" + one, "a" + two, false}, {"a" + one, "a", false}, {"a", "a,b", false}, {"", "a", false},
	} {
		assert.Equal(t, tt.want, revision.Covers(tt.named, tt.latest), tt)
	}
}
