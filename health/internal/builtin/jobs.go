package builtin

import (
	"time"

	"github.com/syncline-io/syncline/health/internal/check"
)

func assessJob(obj check.Field) check.Result {
	all := check.ConditionsOf(obj)
	if failed := all.Find("Failed"); failed.IsTrue() {
		return check.Failedf("the job has failed").Because(failed.Why())
	}
	if all.Find("Complete").IsTrue() {
		return check.Resultf(check.Healthy, "the job has completed")
	}
	// A Job reports no generation, and keeps its Suspended condition for a moment after it is resumed.
	suspend := obj.Get("spec", "suspend")
	if resumed := suspend.Present() && !suspend.IsTrue(); !resumed && all.Find("Suspended").IsTrue() {
		return check.Resultf(check.Suspended, "the job is suspended")
	}
	status := obj.Get("status")
	return check.Resultf(check.Progressing, "the job has not completed (pods: %d active, %d succeeded, %d failed)",
		status.Get("active").Count(), status.Get("succeeded").Count(), status.Get("failed").Count(),
	).Because(all.Find("FailureTarget").Why())
}

func assessCronJob(obj check.Field) check.Result {
	if obj.Get("spec", "suspend").IsTrue() {
		return check.Resultf(check.Suspended, "the schedule is suspended")
	}
	status := obj.Get("status")
	if !status.Present() {
		return check.AwaitingStatus()
	}
	scheduled, succeeded := status.Get("lastScheduleTime").Time(), status.Get("lastSuccessfulTime").Time()
	switch {
	case len(status.Get("active").Items()) > 0:
		return check.Resultf(check.Healthy, "a job is running")
	case scheduled.IsZero():
		return check.Resultf(check.Healthy, "no job has been scheduled yet")
	case succeeded.IsZero():
		return check.Resultf(check.Healthy, "no job has succeeded yet")
	case succeeded.Before(scheduled):
		return check.Resultf(check.Degraded, "the job scheduled at %s did not succeed; the last success was at %s",
			scheduled.Format(time.RFC3339), succeeded.Format(time.RFC3339))
	}
	return check.Resultf(check.Healthy, "the last job succeeded")
}

func assessWorkflow(obj check.Field) check.Result {
	message := obj.Get("status", "message").Text()
	switch phase := obj.Get("status", "phase").Text(); phase {
	case "", "Pending":
		return check.Resultf(check.Progressing, "the workflow has not started").Because(message)
	case "Running":
		return check.Resultf(check.Progressing, "the workflow is running").Because(message)
	case "Succeeded":
		return check.Resultf(check.Healthy, "the workflow has succeeded").Because(message)
	case "Failed", "Error":
		return check.Failedf("the workflow has failed").Because(message)
	default:
		return check.Resultf(check.Unknown, "the workflow is in phase %q", phase).Because(message)
	}
}
