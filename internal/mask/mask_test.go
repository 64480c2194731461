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
		"long, within a word":   {"correct horse", "xcorrect horsex", "x***x"},
		"short, as a word":      {"to", "go to town", "go *** town"},
		"after an escape":       {"pin", `a\npin`, `a\n***`},
		"quoted":                {`say "it"`, `got "say \"it\""`, `got "***"`},
		"one line of several":   {"first line\nsecond line", "at second line", "at ***"},
		"base64":                {"hunter2", "is aHVudGVyMg==", "is ***"},
		"cut short by YAML":     {"", "cannot unmarshal !!str `correct...` into int", "cannot unmarshal !!str *** into int"},
		"a part in quotes":      {"a{{hunter2}} b", `can't find "hunter2" or "this"`, `can't find "***" or "this"`},
		"a part with an escape": {"it's hunter2!", `'it\'s hunter2' is bad`, "'***' is bad"},
		"a long part":           {"correct-horse-battery", "got correct-ho: bad", "got ***: bad"},
		"a word of prose":       {"a password is required", "password missing", "password missing"},
		"in capitals":           {"hunter2", "got HUNTER2", "got ***"},
		"decoded":               {"aHVudGVyMg==", "got hunter2", "got ***"},
		"encoded with more":     {"hunter2", "Basic bWU6aHVudGVyMg==", "Basic ***"},
		"in JSON":               {"a<b>&c", `got a\u003cb\u003e\u0026c`, "got ***"},
		"a line's number":       {"12", "line 12: got 12", "line 12: got ***"},
		"a backquote in YAML":   {"", "cannot decode !!str `a`b` as a !!int", "cannot decode !!str *** as a !!int"},
		"empty hides no other":  {"", "a  b", "a  b"},
	} {
		t.Run(name, func(t *testing.T) {
			var values mask.Set
			values.Add(test.value)
			assert.Equal(t, test.want, values.Hide(test.text))
		})
	}
}

func TestWhatIsKeptHidesNoValueThatReachesBeyondIt(t *testing.T) {
	var values mask.Set
	values.Keep("db.yaml")
	values.Add("db")
	values.Add("db.yaml is it")
	assert.Equal(t, "db.yaml: *** and ***", values.Hide("db.yaml: db and db.yaml is it"))
}
