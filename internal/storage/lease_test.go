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

// hangingS3 has no objects, and accepts every write but one, which it never
// answers. It needs no socket, since waiting on one would stop synctest's clock.
type hangingS3 struct {
	hangAt int64
	writes atomic.Int64
}

func (h *hangingS3) RoundTrip(r *http.Request) (*http.Response, error) {
	answer := httptest.NewRecorder()
	switch {
	case r.Method != http.MethodPut:
		answer.WriteHeader(http.StatusNotFound)
	case h.writes.Add(1) == h.hangAt:
		<-r.Context().Done()
		return nil, r.Context().Err()
	default:
		answer.Header().Set("ETag", `"etag"`)
	}
	return answer.Result(), nil
}

func TestLeaseOutlivesAWriteThatHangs(t *testing.T) {
	for name, hangAt := range map[string]int64{"claim": 1, "renewal": 2} {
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
				if err, writes := context.Cause(held), server.writes.Load(); err != nil || writes <= hangAt {
					t.Errorf("after two terms and %d writes: %v", writes, err)
				}
			})
		})
	}
}
