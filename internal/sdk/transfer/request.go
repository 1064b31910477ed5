// Package transfer moves bytes between local files and presigned URLs with
// plain HTTP, so that a worker needs no credentials and no S3 SDK. It tries
// again after passing faults, and no error holds a URL's query. It imports only
// task and parallel from this module.
package transfer

import (
	"context"
	"crypto/tls"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/mrctl/mrctl/internal/sdk/parallel"
)

// The errors that callers tell apart.
var (
	ErrChanged = errors.New("it changed after the job was planned")
	ErrMissing = fs.ErrNotExist
)

// Progress is told the number of bytes that just moved. It is called from many
// goroutines, and counts bytes that are sent again. It may be nil.
type Progress = func(bytes int64)

// stallLimit is how long a request may go without moving a byte.
var stallLimit = 20 * time.Second

var client = &http.Client{
	Transport: &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{KeepAlive: 30 * time.Second}).DialContext,
		MaxIdleConnsPerHost: 4 * parallel.Width,
		IdleConnTimeout:     30 * time.Second,
		WriteBufferSize:     64 << 10,
		// An object that was stored with a Content-Encoding must arrive as it is stored.
		DisableCompression: true,
	},
	// A signature holds for one host.
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// exchange is one request, which a watchdog ends if it stalls.
type exchange struct {
	ctx      context.Context
	cancel   context.CancelCauseFunc
	watchdog *time.Timer
	limit    time.Duration
}

func newExchange(ctx context.Context) *exchange {
	e := &exchange{limit: stallLimit}
	e.ctx, e.cancel = context.WithCancelCause(ctx)
	e.watchdog = time.AfterFunc(e.limit, func() { e.cancel(fmt.Errorf("no byte moved for %v", e.limit)) })
	return e
}

func (e *exchange) arm()    { e.watchdog.Reset(e.limit) }
func (e *exchange) disarm() { e.watchdog.Stop() }

func (e *exchange) end() {
	e.disarm()
	e.cancel(nil)
}

// do sends a request with size bytes of body.
func (e *exchange) do(method, address string, header http.Header, body io.Reader, size int64) (*http.Response, error) {
	request, err := http.NewRequestWithContext(e.ctx, method, address, body)
	if err != nil {
		return nil, errors.New("its URL is not valid")
	}
	request.Header, request.ContentLength = header, size
	response, err := client.Do(request)
	if err != nil {
		return nil, e.broken(fmt.Errorf("%s: %w", request.URL.Host, errors.Unwrap(err)))
	}
	return response, nil
}

// broken classifies a failure of the connection.
func (e *exchange) broken(err error) error {
	if cause := context.Cause(e.ctx); cause != nil {
		return Passing{cause}
	}
	if IsMisconfigured(err) {
		return err
	}
	return Passing{err}
}

// IsMisconfigured reports whether a connection failed for a reason that time will not mend.
func IsMisconfigured(err error) bool {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return untrusted || errors.Is(err, http.ErrSchemeMismatch)
}

// IsPassing reports whether an S3 server's answer asks for another try.
func IsPassing(status int, code string) bool {
	return status >= 500 && status != http.StatusNotImplemented || status == http.StatusTooManyRequests ||
		status == http.StatusRequestTimeout || code == "RequestTimeout" || code == "InternalError" || code == "SlowDown"
}

// refusal turns an unwanted response into an error. It keeps only the code from
// the body, because the rest may repeat the request's signature.
func refusal(response *http.Response) error {
	var answer struct{ Code string }
	_ = xml.NewDecoder(io.LimitReader(response.Body, 16<<10)).Decode(&answer)
	status := response.StatusCode
	err := fmt.Errorf("%s answered %d %s", response.Request.URL.Host, status, http.StatusText(status))
	if code := answer.Code; code != "" && len(code) < 64 && url.QueryEscape(code) == code {
		err = fmt.Errorf("%w (%s)", err, code)
	}
	switch {
	case status == http.StatusPreconditionFailed:
		return ErrChanged
	case status == http.StatusNotFound && response.Request.Method == http.MethodGet:
		return ErrMissing
	case status == http.StatusForbidden:
		return fmt.Errorf("%w: %w; check that mrctl's credentials allow this and have not expired", fs.ErrPermission, err)
	case IsPassing(status, answer.Code):
		return Passing{err}
	}
	return err
}
