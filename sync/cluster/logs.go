package cluster

import "context"

// LogReader is a [Cluster] that can read what containers have logged. It serves only to show why a pod fails.
type LogReader interface {
	// ReadLog returns a container's log as it is now, and does not follow it. The log of a pod without a node is empty. It
	// needs the right to get pods/log. The text is whatever the container wrote, secret values included.
	ReadLog(ctx context.Context, req LogRequest) (string, error)
}

// LogRequest is the argument of ReadLog.
type LogRequest struct {
	Namespace, Pod string
	// Container may be empty if the pod has only one.
	Container string
	// Previous asks for the run before the container's last restart.
	Previous bool
	// TailLines, unless zero, selects that many lines at the end. LimitBytes, unless zero, then cuts off all but that
	// many bytes at their start, even within a line.
	TailLines, LimitBytes int64
}
