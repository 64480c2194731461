package mask_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/syncline-io/syncline/internal/mask"
)

func ExampleSet() {
	var values mask.Set
	values.Add("hunter2")
	fmt.Println(values.Hide(`password "hunter2" is too short`))
	// Output: password "***" is too short
}

func TestHide(t *testing.T) {
	for name, test := range map[string]struct{ value, text, want string }{
		"long, within a word":  {"correct horse", "xcorrect horsex", "x***x"},
		"short, as a word":     {"to", "go to town", "go *** town"},
		"after an escape":      {"pin", `a\npin`, `a\n***`},
		"quoted":               {`say "it"`, `got "say \"it\""`, `got "***"`},
		"one line of several":  {"first line\nsecond line", "at second line", "at ***"},
		"base64":               {"hunter2", "is aHVudGVyMg==", "is ***"},
		"cut short by YAML":    {"", "cannot unmarshal !!str `correct...` into int", "cannot unmarshal !!str *** into int"},
		"empty hides no other": {"", "a  b", "a  b"},
	} {
		t.Run(name, func(t *testing.T) {
			var values mask.Set
			values.Add(test.value)
			assert.Equal(t, test.want, values.Hide(test.text))
		})
	}
}
