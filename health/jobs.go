package health

import "time"

func assessJob(obj field) Result {
	all := conditionsOf(obj)
	if failed := all.find("Failed"); failed.isTrue() {
		return failedf("the job has failed").because(failed.why())
	}
	if all.find("Complete").isTrue() {
		return resultf(Healthy, "the job has completed")
	}
	// A Job reports no generation, and keeps the condition for a moment after it is resumed.
	suspend := obj.get("spec", "suspend")
	if resumed := suspend.present() && !suspend.isTrue(); !resumed && all.find("Suspended").isTrue() {
		return resultf(Suspended, "the job is suspended")
	}
	status := obj.get("status")
	return resultf(Progressing, "the job has not completed (pods: %d active, %d succeeded, %d failed)",
		status.get("active").count(), status.get("succeeded").count(), status.get("failed").count(),
	).because(all.find("FailureTarget").why())
}

func assessCronJob(obj field) Result {
	if obj.get("spec", "suspend").isTrue() {
		return resultf(Suspended, "the schedule is suspended")
	}
	status := obj.get("status")
	if !status.present() {
		return awaitingStatus()
	}
	scheduled, succeeded := status.get("lastScheduleTime").time(), status.get("lastSuccessfulTime").time()
	switch {
	case len(status.get("active").items()) > 0:
		return resultf(Healthy, "a job is running")
	case scheduled.IsZero():
		return resultf(Healthy, "no job has been scheduled yet")
	case succeeded.IsZero():
		return resultf(Healthy, "no job has succeeded yet")
	case succeeded.Before(scheduled):
		return resultf(Degraded, "the job scheduled at %s did not succeed; the last success was at %s",
			scheduled.Format(time.RFC3339), succeeded.Format(time.RFC3339))
	}
	return resultf(Healthy, "the last job succeeded")
}

func assessWorkflow(obj field) Result {
	message := obj.get("status", "message").text()
	switch phase := obj.get("status", "phase").text(); phase {
	case "", "Pending":
		return resultf(Progressing, "the workflow has not started").because(message)
	case "Running":
		return resultf(Progressing, "the workflow is running").because(message)
	case "Succeeded":
		return resultf(Healthy, "the workflow has succeeded").because(message)
	case "Failed", "Error":
		return failedf("the workflow has failed").because(message)
	default:
		return resultf(Unknown, "the workflow is in phase %q", phase).because(message)
	}
}
