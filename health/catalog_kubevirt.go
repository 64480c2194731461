package health

func kubeVirt() []entry {
	return []entry{
		kinds("kubevirt.io", "VirtualMachine").by(
			kubeVirtHalted,
			ByConditions{Suspended: isTrue("Paused"), Degraded: isTrue("Failure")}.judge,
			ByPhase{
				Path:      "status.printableStatus",
				Suspended: []string{"Paused"},
				Degraded: []string{
					"CrashLoopBackOff", "ErrorUnschedulable", "ErrImagePull", "ImagePullBackOff",
					"ErrorPvcNotFound", "ErrorDataVolumeNotFound", "DataVolumeError",
				},
			}.judge,
			kubeVirtStopped,
			ByConditions{Healthy: isTrue("Ready")}.judge,
		).observing(noGeneration), // its observedGeneration is that of the last start
		kinds("kubevirt.io", "VirtualMachineInstance").by(
			// An instance has Succeeded when its guest has shut down.
			ByPhase{Suspended: []string{"Succeeded"}, Failed: []string{"Failed"}}.judge,
			ByConditions{Suspended: isTrue("Paused"), Healthy: isTrue("Ready")}.judge,
		),
	}
}

func kubeVirtHalted(obj field) Result {
	running := obj.at("spec.running")
	if running.present() && !running.isTrue() || obj.at("spec.runStrategy").text() == "Halted" {
		return resultf(Suspended, "the machine is not asked to run")
	}
	return Result{}
}

// kubeVirtStopped passes on for a machine that is about to be started.
func kubeVirtStopped(obj field) Result {
	if obj.at("spec.running").isTrue() || obj.at("spec.runStrategy").text() == "Always" {
		return Result{}
	}
	return ByPhase{Path: "status.printableStatus", Suspended: []string{"Stopped"}}.judge(obj)
}
