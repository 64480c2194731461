// Package httpstatus words the failure of a download.
package httpstatus

import (
	"fmt"
	"net/http"

	"github.com/syncline-io/syncline/sync/render"
)

// Error returns the error for a status code other than 200. It is a [render.ErrUnreachable] if the server is down or busy.
func Error(code int) error {
	err := fmt.Errorf("the server answered %d %s", code, http.StatusText(code))
	if code >= http.StatusInternalServerError || code == http.StatusTooManyRequests {
		return fmt.Errorf("%w: %w", render.ErrUnreachable, err)
	}
	return err
}
