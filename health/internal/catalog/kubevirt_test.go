package catalog_test

func kubeVirtTables() tables {
	return tables{
		"kubevirt.io": {
			{"VirtualMachine", "halted", "spec: {runStrategy: Halted}", suspended, ""},
			{"VirtualMachine", "about to start", "spec: {runStrategy: Always}, status: {printableStatus: Stopped}", progressing, ""},
			{"VirtualMachine", "stopped by hand", "spec: {runStrategy: Manual}, status: {printableStatus: Stopped}", suspended, ""},
			{"VirtualMachine", "crashing", "status: {printableStatus: CrashLoopBackOff}", degraded, "CrashLoopBackOff"},
			{"VirtualMachine", "changed since its start", "metadata: {generation: 2}, status: {observedGeneration: 1, conditions: [{type: Ready, status: 'True'}]}", healthy, ""},
			{"VirtualMachineInstance", "running", `status: {phase: Running, conditions: [{type: Ready, status: "True"}]}`, healthy, "Ready is True"},
			{"VirtualMachineInstance", "shut down", "status: {phase: Succeeded}", suspended, "Succeeded"},
			{"VirtualMachineInstance", "failed", "status: {phase: Failed}", failed, "Failed"},
		},
		"cdi.kubevirt.io": {
			{"DataVolume", "imported", "status: {phase: Succeeded}", healthy, "Succeeded"},
			{"DataVolume", "awaiting its first consumer", "status: {phase: WaitForFirstConsumer}", healthy, "WaitForFirstConsumer"},
			{"DataVolume", "importing", `status: {phase: ImportInProgress, conditions: [{type: Ready, status: "False"}, {type: Running, status: "True"}]}`, progressing, "Ready is False"},
			{"DataVolume", "importer crashing", `status: {phase: ImportInProgress, conditions: [{type: Running, status: "False", reason: CrashLoopBackOff}]}`, degraded, "CrashLoopBackOff"},
			{"DataVolume", "paused", "status: {phase: Paused}", suspended, "Paused"},
			{"DataVolume", "failed", "status: {phase: Failed}", failed, "Failed"},
		},
	}
}
