package storage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/mrctl/mrctl/internal/sdk/transfer"
)

// firstPatience is short, because a server that has never answered is most likely a wrong address.
const firstPatience = 4 * time.Second

// bucket holds clients that know a bucket's region, and so can sign without a request.
type bucket struct {
	name string
	// client is for mrctl's own requests. forPods only signs.
	client, forPods *minio.Core
}

// place is a key in a bucket.
type place struct {
	*bucket
	key, address string
}

// prefix is what the keys under a folder start with.
func (p place) prefix() string {
	if p.key == "" {
		return ""
	}
	return strings.TrimSuffix(p.key, "/") + "/"
}

// locate parses an address, and checks its bucket when it first meets it.
func (s *S3) locate(ctx context.Context, address string) (place, error) {
	name, key, _ := strings.Cut(strings.TrimPrefix(address, "s3://"), "/")
	if !IsS3(address) || s3utils.CheckValidBucketName(name) != nil {
		return place{}, fmt.Errorf("%q is not an address like s3://bucket/key", address)
	}
	known, ok := s.buckets.Load(name)
	if !ok {
		opened, err := s.openBucket(ctx, name)
		if err != nil {
			return place{}, fmt.Errorf("%s: %w", address, err)
		}
		known, _ = s.buckets.LoadOrStore(name, opened)
	}
	return place{known.(*bucket), key, address}, nil
}

func (s *S3) openBucket(ctx context.Context, name string) (*bucket, error) {
	probe, err := s.newClient(s.endpoint, s.region, 1)
	if err != nil {
		return nil, err
	}
	var region string
	err = transfer.Retry(ctx, firstPatience, func() (err error) {
		if region, err = probe.GetBucketLocation(ctx, name); err != nil {
			return s.explain(err)
		}
		// Later, the answer to a HEAD would not tell a missing bucket from a missing key.
		exists, err := probe.BucketExists(ctx, name)
		if err == nil && !exists {
			err = minio.ErrorResponse{Code: minio.NoSuchBucket}
		}
		answer := minio.ToErrorResponse(err)
		if s.region == "" && answer.Region != "" && answer.Region != region {
			// Without the right to ask for the location, the client guessed.
			region = answer.Region
			return nil
		}
		if answer.StatusCode == http.StatusForbidden {
			return nil // The credentials may be good for a prefix only.
		}
		return s.explain(err)
	})
	if err != nil {
		return nil, err
	}
	b := &bucket{name: name}
	if b.client, err = s.newClient(s.endpoint, region, minio.MaxRetry); err != nil {
		return nil, err
	}
	b.forPods, err = s.newClient(s.podEndpoint, region, 1)
	return b, err
}

func (s *S3) newClient(endpoint *url.URL, region string, tries int) (*minio.Core, error) {
	return minio.NewCore(endpoint.Host, &minio.Options{
		Creds: s.credentials, Secure: endpoint.Scheme == "https", Region: region, MaxRetries: tries,
	})
}

// do runs an operation on an address until it no longer fails in passing. The
// client alone gives up within seconds, and at once on a response that breaks off.
func (s *S3) do(ctx context.Context, verb, address string, operation func() error) error {
	if err := transfer.Retry(ctx, transfer.Patience, func() error { return s.explain(operation()) }); err != nil {
		return fmt.Errorf("%s %s: %w", verb, address, err)
	}
	return nil
}

// explain turns the client's errors into those that callers tell apart and users can act on.
func (s *S3) explain(err error) error {
	if err == nil {
		return nil
	}
	answer, answered := errors.AsType[minio.ErrorResponse](err)
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = fmt.Errorf("cannot reach S3 at %s (AWS_ENDPOINT_URL sets the address): %w", s.endpoint.Redacted(), request.Err)
	}
	switch {
	case transfer.IsMisconfigured(err):
		return err
	case !answered || transfer.IsPassing(answer.StatusCode, answer.Code):
		return transfer.Passing{Err: err}
	case answer.Code == minio.NoSuchBucket:
		return fmt.Errorf("there is no such bucket at %s: create it, or check its name and AWS_ENDPOINT_URL", s.endpoint.Redacted())
	case answer.StatusCode == http.StatusNotFound:
		return fs.ErrNotExist
	case answer.StatusCode == http.StatusPreconditionFailed || answer.Code == "ConditionalRequestConflict":
		return ErrChanged
	case answer.StatusCode == http.StatusForbidden || answer.Code == minio.AccessDenied:
		return fmt.Errorf("%w by S3 (%s): check the AWS credentials, and what they allow on this bucket", fs.ErrPermission, answer.Code)
	}
	return fmt.Errorf("S3 answered %s: %w", answer.Code, err)
}
