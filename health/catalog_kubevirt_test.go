package health_test

import (
	"testing"

	"github.com/syncline-io/syncline/health"
)

func TestKubeVirt(t *testing.T) {
	checkKindStates(t, "kubevirt.io/v1", "VirtualMachine", []kindState{
		{"halted", "spec: {runStrategy: Halted}", health.Suspended, ""},
		{"about to start", "spec: {runStrategy: Always}, status: {printableStatus: Stopped}", health.Progressing, ""},
		{"stopped by hand", "spec: {runStrategy: Manual}, status: {printableStatus: Stopped}", health.Suspended, ""},
		{"crashing", "status: {printableStatus: CrashLoopBackOff}", health.Degraded, "CrashLoopBackOff"},
		{"changed since its start", "metadata: {generation: 2}, status: {observedGeneration: 1, conditions: [{type: Ready, status: 'True'}]}", health.Healthy, ""},
	})
}
