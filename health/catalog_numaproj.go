package health

import "slices"

func numaproj() []entry {
	flow := ByPhase{Healthy: []string{"Running"}, Degraded: []string{"Failed"}}
	rollout := ByPhase{Healthy: []string{"Deployed"}, Degraded: []string{"Failed"}}
	children := ByConditions{
		Suspended: isTrue("*PausingOrPaused"),
		Degraded:  slices.Concat(falseFor("ChildResourcesHealthy", "*Failed"), isFalse("ChildResourceDeployed")),
		Healthy:   isTrue("ChildResourcesHealthy"),
	}
	return []entry{
		kinds("numaflow.numaproj.io", "InterStepBufferService", "MonoVertex", "Pipeline", "Vertex").by(
			numaPausedAt("spec.lifecycle.desiredPhase"), staleness, numaFailedUpgrade,
			healthyUnless(flow.judge, ByConditions{Degraded: isFalse("*")}.judge),
		),
		kinds("numaplane.numaproj.io", "ISBServiceRollout", "MonoVertexRollout", "NumaflowControllerRollout", "PipelineRollout").by(
			numaPausedAt("spec.pipeline.spec.lifecycle.desiredPhase"), numaPausedAt("spec.monoVertex.spec.lifecycle.desiredPhase"),
			ByConditions{Degraded: isFalse("ProgressiveUpgradeSucceeded")}.judge,
			healthyUnless(rollout.judge, ByPhase{Path: "status.upgradeInProgress", Otherwise: Progressing}.judge, children.judge),
		),
	}
}

func numaPausedAt(path string) rule {
	return func(obj field) Result {
		if obj.at(path).text() == "Paused" {
			return resultf(Suspended, "%s is Paused", path)
		}
		return Result{}
	}
}

// numaFailedUpgrade reads the verdict that Numaplane leaves on the child that it tried out.
func numaFailedUpgrade(obj field) Result {
	if obj.get("metadata", "labels", "numaplane.numaproj.io/progressive-result-state").text() == "failed" {
		return resultf(Degraded, "the progressive upgrade to this object failed")
	}
	return Result{}
}
