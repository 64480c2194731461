package decide

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// TakesOver reports whether the decision is about an existing object that would become the application's.
func (a *Application) TakesOver(d *Decision) bool {
	return d.Current() != nil && !d.Patched && !d.Skipped && !d.Object.Implied && !a.created(d.Live)
}

// RefusesToAdopt returns why TakeOver keeps an object with an older mark from being adopted, or nil.
func (a *Application) RefusesToAdopt(req *desired.Request, stray *unstructured.Unstructured) *fault.Error {
	if a.created(stray) {
		return nil
	}
	if refusal := a.refusesTakeOver(options.Effective{Application: req.Options, Resource: object.OwnOptions(stray)}, stray); refusal != nil {
		return refusal.For(cluster.KeyOf(stray))
	}
	return nil
}

// refusesTakeOver is for an object that is not the application's.
func (a *Application) refusesTakeOver(given options.Effective, current *unstructured.Unstructured) *fault.Error {
	takeOver := given.Get(options.TakeOver)
	if takeOver.Value == options.Always {
		return nil
	}
	var state string
	remedy := options.Always
	switch rival, controller := a.Owner.Rival(current), metav1.GetControllerOfNoCopy(current); {
	case rival != "":
		state = "belongs to " + rival
	case controller != nil && !a.Owner.Controller.Is(*controller):
		state = fmt.Sprintf("is controlled by the %s %s", controller.Kind, controller.Name)
	case takeOver.Value == options.Never:
		state, remedy = "was not created by this application", options.Unowned
	default:
		return nil
	}
	return fault.Newf(fault.SharedResource, fault.NotOwned,
		"it exists and %s, so it is not taken over (%s): rename or delete one of the two, or set TakeOver=%s", state, takeOver, remedy)
}

// MustBeNew reports whether the write has to fail if someone has created the object since it was found missing.
func (d *Decision) MustBeNew() bool {
	return d.Live == nil && d.Object.Options.Get(options.TakeOver).Value != options.Always
}
