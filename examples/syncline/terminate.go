package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/syncline-io/syncline/sync"
)

func (s *session) terminate(ctx context.Context) (report, error) {
	file, stored, err := s.openStateFile()
	if err != nil {
		return report{}, err
	}
	namespace, name, _ := strings.Cut(stored.App, "/")
	app := &s.flags.app
	app.Namespace, app.Name = cmp.Or(app.Namespace, namespace), cmp.Or(app.Name, name)
	switch {
	case stored.ID == "":
		return report{}, file.unusable("there is no operation to terminate")
	case app.Namespace != namespace || app.Name != name:
		return report{}, file.unusable("it holds an operation of %s, not of %s/%s", stored.App, app.Namespace, app.Name)
	case stored.Done():
		s.console.step(plain, fmt.Sprintf("The operation %s has already ended: %s", stored.ID, stored.Phase))
		return operationReport(sync.Result{State: stored}, false, 0), nil
	case s.flags.request.DryRun && !stored.Request.DryRun:
		return report{}, file.unusable("it holds a real %s, and terminating that has no dry run", sortOf(stored.Request))
	}
	if err = s.connect(ctx); err == nil {
		err = errors.Join(s.checkInventory(file, stored), s.bindToCluster(ctx, file, stored))
	}
	if err == nil && !s.flags.isRemote() { // A repository that is down must not keep an operation from ending.
		err = s.load(ctx, "")
	}
	if err != nil {
		return report{}, err
	}
	result, err := s.abort(ctx, stored, cmp.Or(s.timeLeft(), requestTimeout))
	if file.written == nil {
		return report{}, file.refusal(err)
	}
	if result.State.Done() {
		s.console.step(bold, fmt.Sprintf("Terminated %s %s of %s", sortOf(stored.Request), stored.ID, stored.App))
		err = failuresOfTerminating(stored, err)
	}
	return operationReport(result, true, s.historyID), err
}

// failuresOfTerminating returns the errors of terminating an operation. It leaves out earlier failures and
// the expected endings: Terminated, Superseded, and InputChanged, which an operation that was already
// cleaning up gets for lack of its manifests.
func failuresOfTerminating(before sync.State, err error) error {
	var errs []error
	for i, failure := range sync.Errors(err) {
		if i >= len(before.Failures) && !slices.Contains([]sync.Code{sync.ErrTerminated, sync.ErrInputChanged, sync.ErrSuperseded}, failure.Code) {
			errs = append(errs, failure)
		}
	}
	return errors.Join(errs...)
}
