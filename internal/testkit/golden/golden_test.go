package golden

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

type part struct{ A, B int }

type whole struct {
	List     []part
	ByName   map[string]*part
	At       time.Time
	NotSaved string `json:"-"`
}

func TestAFieldIsUnsetUnlessSomeValueHasIt(t *testing.T) {
	at := time.Unix(1, 0)
	for name, tt := range map[string]struct {
		values  []whole
		skipped []any
		want    string
	}{
		"empty":        {values: []whole{{List: []part{}}}, want: "whole.At whole.ByName whole.List"},
		"in a list":    {values: []whole{{At: at, List: []part{{A: 1}}}}, want: "part.B whole.ByName"},
		"in a map":     {values: []whole{{At: at, ByName: map[string]*part{"a": {B: 1}, "nil": nil}}}, want: "part.A whole.List"},
		"between them": {values: []whole{{List: []part{{A: 1}}}, {At: at, ByName: map[string]*part{"a": {B: 1}}}}},
		"skipped":      {values: []whole{{At: at, List: []part{{}}}}, skipped: []any{part{}}, want: "whole.ByName"},
	} {
		got := strings.Join(unsetFields(tt.values, tt.skipped...), " ")
		assert.Equal(t, tt.want, strings.ReplaceAll(got, "github.com/syncline-io/syncline/internal/testkit/golden.", ""), name)
	}
}
