package kube

import (
	"context"
	"errors"
	"io"
	"strconv"

	"github.com/syncline-io/syncline/sync/cluster"
)

// ReadLog implements [cluster.LogReader]. It is not tried again: a server error most likely comes from the pod's node.
func (c *Cluster) ReadLog(ctx context.Context, req cluster.LogRequest) (string, error) {
	if c.logs == nil {
		return "", errors.ErrUnsupported
	}
	request := c.logs.Get().AbsPath("/api/v1").Namespace(req.Namespace).Resource("pods").Name(req.Pod).SubResource("log").
		SetHeader("Accept", "application/json, */*").Param("previous", strconv.FormatBool(req.Previous)).MaxRetries(0)
	if req.Container != "" {
		request.Param("container", req.Container)
	}
	for name, value := range map[string]int64{"tailLines": req.TailLines, "limitBytes": req.LimitBytes} {
		if value != 0 {
			request.Param(name, strconv.FormatInt(value, 10))
		}
	}
	var text []byte
	err := c.slots.do(ctx, func() error {
		stream, err := request.Stream(ctx)
		if err != nil {
			return err
		}
		defer stream.Close()
		var body io.Reader = stream
		if req.LimitBytes > 0 { // A node may send a little more than was asked for.
			body = io.LimitReader(stream, req.LimitBytes)
		}
		text, err = io.ReadAll(body)
		return err
	})
	if err != nil {
		return "", err
	}
	return string(text), nil
}
