package catalog

import "github.com/syncline-io/syncline/health/internal/check"

func kubeVirt() []entry {
	return []entry{
		kinds("VirtualMachine").by(
			kubeVirtHalted,
			check.ByConditions{Suspended: isTrue("Paused"), Degraded: isTrue("Failure")}.Judge,
			check.ByPhase{
				Path:      "status.printableStatus",
				Suspended: []string{"Paused"},
				Degraded: []string{
					"CrashLoopBackOff", "ErrorUnschedulable", "ErrImagePull", "ImagePullBackOff",
					"ErrorPvcNotFound", "ErrorDataVolumeNotFound", "DataVolumeError",
				},
			}.Judge,
			kubeVirtStopped,
			check.ByConditions{Healthy: isTrue("Ready")}.Judge,
		).observing(noGeneration), // its observedGeneration is that of the last start
		kinds("VirtualMachineInstance").by(
			// An instance has Succeeded when its guest has shut down.
			check.ByPhase{Suspended: []string{"Succeeded"}, Failed: []string{"Failed"}}.Judge,
			check.ByConditions{Suspended: isTrue("Paused"), Healthy: isTrue("Ready")}.Judge,
		),
	}
}

func kubeVirtHalted(obj check.Field) check.Result {
	running := obj.At("spec.running")
	if running.Present() && !running.IsTrue() || obj.At("spec.runStrategy").Text() == "Halted" {
		return check.Resultf(check.Suspended, "the machine is not asked to run")
	}
	return check.Result{}
}

// kubeVirtStopped gives Suspended for a stopped machine, unless its spec asks for it to run.
func kubeVirtStopped(obj check.Field) check.Result {
	if obj.At("spec.running").IsTrue() || obj.At("spec.runStrategy").Text() == "Always" {
		return check.Result{}
	}
	return check.ByPhase{Path: "status.printableStatus", Suspended: []string{"Stopped"}}.Judge(obj)
}

func dataImporter() []entry {
	return []entry{kinds("DataVolume").by(
		passOn(check.Progressing, check.ByPhase{
			// A volume that waits for its first consumer is Healthy, because the pod that uses it may be in a later wave.
			Healthy:   []string{"Succeeded", "WaitForFirstConsumer", "PendingPopulation"},
			Suspended: []string{"Paused"},
			Failed:    []string{"Failed"},
		}.Judge),
		check.ByConditions{Degraded: falseFor("Running", "*Error*", "*BackOff", "*Failed"), Healthy: isTrue("Ready")}.Judge,
	)}
}
