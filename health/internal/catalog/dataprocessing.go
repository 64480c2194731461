package catalog

import (
	"slices"

	"github.com/syncline-io/syncline/health/internal/check"
)

// Stream and batch processing: Camel K, Flink, Numaflow, Numaplane and Spark.

func camelK() []entry {
	return []entry{kinds("Integration").by(
		check.ByConditions{Degraded: falseFor("Ready", "Error")}.Judge,
		check.ByPhase{Degraded: []string{"Error"}}.Judge,
		check.ByConditions{Healthy: isTrue("Ready")}.Judge,
	)}
}

func apacheFlink() []entry {
	lifecycle := check.ByPhase{
		Path:        "status.lifecycleState",
		MessagePath: "status.error",
		Progressing: []string{"CREATED", "UPGRADING", "ROLLING_BACK"},
		Degraded:    []string{"FAILED", "ROLLED_BACK"},
	}
	return []entry{kinds("FlinkDeployment").by(lifecycle.Judge, assessFlinkReconciliation, assessFlinkJob)}
}

func assessFlinkReconciliation(obj check.Field) check.Result {
	reconciliation := obj.At("status.reconciliationStatus")
	if success := reconciliation.Get("success"); success.Present() && !success.IsTrue() {
		return check.Resultf(check.Degraded, "the deployment could not be reconciled").Because(reconciliation.Get("error").Text())
	}
	return check.ByPhase{
		Path:        "status.reconciliationStatus.state",
		MessagePath: "status.error",
		Progressing: []string{"UPGRADING", "ROLLING_BACK"},
		Degraded:    []string{"ROLLED_BACK"},
	}.Judge(obj)
}

func assessFlinkJob(obj check.Field) check.Result {
	state := obj.At("status.jobStatus.state").Text()
	// A job that was stopped on request is Healthy, although the operator has removed its job manager.
	stopped := state == "SUSPENDED" || obj.At("status.lifecycleState").Text() == "SUSPENDED"
	if stopped && obj.At("spec.job.state").Text() != "running" {
		return check.Resultf(check.Healthy, "the job is stopped, as its spec asks")
	}
	job := check.ByPhase{Path: "status.jobStatus.state", MessagePath: "status.error", Healthy: []string{"RUNNING", "FINISHED"}, Degraded: []string{"FAILING", "FAILED"}}
	manager := check.ByPhase{Path: "status.jobManagerDeploymentStatus", MessagePath: "status.error", Healthy: []string{"READY"}, Degraded: []string{"ERROR"}}.Judge(obj)
	isSession := state == "" && !obj.At("spec.job").Present()
	ended := state == "FINISHED" || state == "FAILED"
	if isSession || manager.Status != check.Healthy && !ended {
		return manager
	}
	return job.Judge(obj)
}

func numaflow() []entry {
	phase := check.ByPhase{Healthy: []string{"Running"}, Degraded: []string{"Failed"}}
	return []entry{kinds("InterStepBufferService", "MonoVertex", "Pipeline", "Vertex").by(
		numaPausedAt("spec.lifecycle.desiredPhase"), check.Staleness, numaFailedUpgrade,
		healthyUnless(phase.Judge, check.ByConditions{Degraded: isFalse("*")}.Judge),
	)}
}

func numaplane() []entry {
	phase := check.ByPhase{Healthy: []string{"Deployed"}, Degraded: []string{"Failed"}}
	children := check.ByConditions{
		Suspended: isTrue("*PausingOrPaused"),
		Degraded:  slices.Concat(falseFor("ChildResourcesHealthy", "*Failed"), isFalse("ChildResourceDeployed")),
		Healthy:   isTrue("ChildResourcesHealthy"),
	}
	return []entry{kinds("ISBServiceRollout", "MonoVertexRollout", "NumaflowControllerRollout", "PipelineRollout").by(
		numaPausedAt("spec.pipeline.spec.lifecycle.desiredPhase"), numaPausedAt("spec.monoVertex.spec.lifecycle.desiredPhase"),
		check.ByConditions{Degraded: isFalse("ProgressiveUpgradeSucceeded")}.Judge,
		healthyUnless(phase.Judge, check.ByPhase{Path: "status.upgradeInProgress", Otherwise: check.Progressing}.Judge, children.Judge),
	)}
}

func numaPausedAt(path string) check.Rule {
	return func(obj check.Field) check.Result {
		if obj.At(path).Text() == "Paused" {
			return check.Resultf(check.Suspended, "%s is Paused", path)
		}
		return check.Result{}
	}
}

// numaFailedUpgrade reads the label that Numaplane sets on the new object of a progressive upgrade that has failed.
func numaFailedUpgrade(obj check.Field) check.Result {
	if obj.Get("metadata", "labels", "numaplane.numaproj.io/progressive-result-state").Text() == "failed" {
		return check.Resultf(check.Degraded, "the progressive upgrade to this object failed")
	}
	return check.Result{}
}

func sparkOperator() []entry {
	state := check.ByPhase{
		Path:        "status.applicationState.state",
		MessagePath: "status.applicationState.errorMessage",
		Healthy:     []string{"RUNNING", "COMPLETED"},
		Suspended:   []string{"SUSPENDED"},
		Degraded:    []string{"SUBMISSION_FAILED"}, // not final: the operator may submit it again
		Failed:      []string{"FAILED"},
	}
	return []entry{kinds("SparkApplication").by(suspendedBy("spec.suspend"), healthyUnless(state.Judge, sparkExecutors))}
}

func sparkExecutors(obj check.Field) check.Result {
	if obj.At("status.applicationState.state").Text() != "RUNNING" {
		return check.Result{}
	}
	executors := obj.At("status.executorState")
	var up int64
	for _, name := range executors.Keys() {
		if executors.Get(name).Text() == "RUNNING" {
			up++
		}
	}
	if least := sparkLeastExecutors(obj.Get("spec")); up < least {
		return check.Resultf(check.Progressing, "%d of %d executors are running", up, least)
	}
	return check.Result{}
}

// sparkLeastExecutors returns how many executors must run: the minimum of dynamic allocation, which can be enabled in
// three ways, or else spec.executor.instances.
func sparkLeastExecutors(spec check.Field) int64 {
	if spec.At("dynamicAllocation.enabled").IsTrue() {
		return spec.At("dynamicAllocation.minExecutors").Count()
	}
	settings := spec.Get("sparkConf")
	for _, prefix := range []string{"spark.dynamicAllocation.", "spark.streaming.dynamicAllocation."} {
		if settings.Get(prefix+"enabled").Text() == "true" {
			least, _ := settings.Get(prefix + "minExecutors").Generation() // a number in a string
			return least
		}
	}
	return spec.At("executor.instances").Count()
}
