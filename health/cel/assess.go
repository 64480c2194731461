package cel

import (
	"fmt"
	"maps"
	"math"
	"strings"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/internal/secret"
)

// Assess implements health.Assessor.
func (a assessor) Assess(obj *unstructured.Unstructured) health.Result {
	if obj == nil || obj.GroupVersionKind().Version == "" || obj.GetKind() == "" {
		return health.Result{}
	}
	group := obj.GroupVersionKind().Group
	for _, subject := range []schema.GroupKind{{Group: group, Kind: strings.ToLower(obj.GetKind())}, {Group: group}} {
		if rule, found := a[subject]; found {
			return rule.assess(obj)
		}
	}
	return health.Result{}
}

func (r compiledRule) assess(obj *unstructured.Unstructured) health.Result {
	generation, hasGeneration := integerAt(obj, "metadata", "generation")
	observed, hasObserved := integerAt(obj, "status", "observedGeneration")
	if hasGeneration && hasObserved && generation != observed {
		return r.assessOutdated(obj, generation)
	}
	for _, test := range []struct {
		expression
		status health.Status
	}{
		{r.suspended, health.Suspended},
		{r.inProgress, health.Progressing},
		{r.failed, health.Degraded},
		{r.current, health.Healthy},
	} {
		holds, err := test.holds(obj.Object)
		if err != nil {
			return r.failure(obj, test.expression, err)
		}
		if holds {
			return r.explain(obj, test.status, test.key+" is true")
		}
	}
	return r.explain(obj, health.Progressing, "current is not true yet")
}

// assessOutdated judges an object whose status is of another generation. It still evaluates Suspended, because a suspended
// controller may never observe the generation.
func (r compiledRule) assessOutdated(obj *unstructured.Unstructured, generation int64) health.Result {
	withoutStatus := maps.Clone(obj.Object)
	delete(withoutStatus, "status")
	if holds, err := r.suspended.holds(withoutStatus); err == nil && holds {
		return health.Result{Status: health.Suspended, Message: r.name + ": suspended is true"}
	}
	return health.Result{
		Status:  health.Progressing,
		Message: fmt.Sprintf("waiting for the controller to observe generation %d", generation),
	}
}

func (r compiledRule) explain(obj *unstructured.Unstructured, status health.Status, decision string) health.Result {
	if !secret.Resembles(obj) {
		message, err := r.message.text(obj.Object)
		if err != nil {
			return r.failure(obj, r.message, err)
		}
		if message != "" {
			return health.Result{Status: status, Message: message}
		}
	}
	return health.Result{Status: status, Message: r.name + ": " + decision}
}

func (r compiledRule) failure(obj *unstructured.Unstructured, failed expression, err error) health.Result {
	detail := fmt.Sprintf("%v, in %.200q", err, failed.source)
	// Masking the Secret's values in the error would not be enough, as the expression may have cut or encoded them.
	if secret.Resembles(obj) {
		detail = "the cause is withheld because it could show a value of the Secret"
	}
	return health.Result{Status: health.Unknown, Message: fmt.Sprintf("%s: evaluating %s: %s", r.name, failed.key, detail)}
}

// holds evaluates a boolean expression. It is false if the rule leaves the expression out.
func (e expression) holds(fields map[string]any) (bool, error) {
	if e.program == nil {
		return false, nil
	}
	value, _, err := e.program.Eval(fields)
	if err != nil {
		return false, err
	}
	holds, ok := value.(types.Bool)
	if !ok {
		return false, wrongType(value, "bool")
	}
	return bool(holds), nil
}

// text evaluates a string expression. It is empty if the rule leaves the expression out, for null, and for
// an optional without a value.
func (e expression) text(fields map[string]any) (string, error) {
	if e.program == nil {
		return "", nil
	}
	value, _, err := e.program.Eval(fields)
	if err != nil {
		return "", err
	}
	if optional, ok := value.(*types.Optional); ok {
		if !optional.HasValue() {
			return "", nil
		}
		value = optional.GetValue()
	}
	switch text := value.(type) {
	case types.String:
		return strings.TrimSpace(string(text)), nil
	case types.Null:
		return "", nil
	}
	return "", wrongType(value, "string")
}

func wrongType(value ref.Val, wanted string) error {
	return fmt.Errorf("the result is of type %s, not %s", value.Type().TypeName(), wanted)
}

// integerAt reads the whole number at a path, whichever numeric type a decoder or a Go literal has given it.
func integerAt(obj *unstructured.Unstructured, path ...string) (int64, bool) {
	value, _, _ := unstructured.NestedFieldNoCopy(obj.Object, path...)
	switch n := types.DefaultTypeAdapter.NativeToValue(value).(type) {
	case types.Int:
		return int64(n), true
	case types.Double:
		return int64(n), float64(n) == math.Trunc(float64(n)) && math.Abs(float64(n)) < math.MaxInt64
	}
	return 0, false
}
