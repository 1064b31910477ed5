package storage

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// hangingS3 has no objects, accepts every write, and never answers one
// request. It needs no socket, since waiting on one would stop synctest's clock.
type hangingS3 struct {
	hangAt   int64
	requests atomic.Int64
}

func (h *hangingS3) RoundTrip(r *http.Request) (*http.Response, error) {
	answer := httptest.NewRecorder()
	switch {
	case h.requests.Add(1) == h.hangAt:
		<-r.Context().Done()
		return nil, r.Context().Err()
	case r.Method != http.MethodPut:
		answer.WriteHeader(http.StatusNotFound)
	default:
		answer.Header().Set("ETag", `"etag"`)
	}
	return answer.Result(), nil
}

func TestLeaseOutlivesARequestThatHangs(t *testing.T) {
	for name, hangAt := range map[string]int64{"first look": 1, "claim": 2, "renewal": 3} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server, s := &hangingS3{hangAt: hangAt}, &S3{lease: 15 * time.Second}
				s.endpoint = must(parseEndpoint("http://127.0.0.1"))
				s.buckets.Store("bucket", &bucket{name: "bucket", client: must(minio.NewCore(s.endpoint.Host, &minio.Options{
					Creds: credentials.NewStaticV4("id", "secret", ""), Region: "us-east-1", Transport: server,
				}))})
				ctx, cancel := context.WithTimeout(t.Context(), 10*s.lease)
				defer cancel()
				held, release, err := s.Lock(ctx, "s3://bucket/lock")
				if err != nil {
					t.Fatal(err)
				}
				defer release()
				time.Sleep(2 * s.lease)
				if err, requests := context.Cause(held), server.requests.Load(); err != nil || requests <= hangAt {
					t.Errorf("after two terms and %d requests: %v", requests, err)
				}
			})
		})
	}
}
