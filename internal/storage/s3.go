package storage

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/mrctl/mrctl/internal/sdk/transfer"
)

// signedFor is the longest life that S3 gives a presigned URL. A URL also ends
// with the temporary credentials that signed it.
const signedFor = 7 * 24 * time.Hour

// S3 is the Store of the objects on one S3 server.
type S3 struct {
	settings
	podEndpoint *url.URL
	// buckets maps a name to its *bucket.
	buckets sync.Map
	// lease is how long a lock outlives its holder.
	lease time.Duration
	// copyPartSize is the least that one request copies of a larger object.
	copyPartSize int64
}

// NewS3 reads the standard AWS variables and shared files.
func NewS3() (*S3, error) {
	settings, err := loadSettings()
	if err != nil {
		return nil, err
	}
	return &S3{settings: settings, podEndpoint: settings.endpoint, lease: 15 * time.Second, copyPartSize: 256 << 20}, nil
}

// SetPodEndpoint makes the URLs for workers name another address of the server. No other call may be under way.
func (s *S3) SetPodEndpoint(address string) error {
	endpoint, err := parseEndpoint(address)
	if err != nil {
		return fmt.Errorf("kubernetes.s3_endpoint: %w", err)
	}
	s.podEndpoint = endpoint
	s.buckets.Clear()
	return nil
}

// Stat implements Store.
func (s *S3) Stat(ctx context.Context, address string) (Object, error) {
	at, err := s.locate(ctx, address)
	if err != nil {
		return Object{}, err
	}
	info, err := s.head(ctx, at)
	if err != nil {
		return Object{}, err
	}
	return Object{Address: address, Size: info.Size, Version: info.ETag}, nil
}

func (s *S3) head(ctx context.Context, at place) (info minio.ObjectInfo, err error) {
	if at.key == at.prefix() {
		return info, missing("stat", at.address)
	}
	err = s.do(ctx, "stat", at.address, func() (err error) {
		info, err = at.client.StatObject(ctx, at.name, at.key, minio.StatObjectOptions{})
		return err
	})
	return info, err
}

// List implements Store. It leaves out the empty objects with which some tools mark folders.
func (s *S3) List(ctx context.Context, folder string) ([]Object, error) {
	at, err := s.locate(ctx, folder)
	if err != nil {
		return nil, err
	}
	objects, err := s.list(ctx, at)
	if err != nil {
		return nil, err
	}
	objects = slices.DeleteFunc(objects, func(o Object) bool { return o.Size == 0 && strings.HasSuffix(o.Address, "/") })
	sortByAddress(objects)
	return objects, nil
}

func (s *S3) list(ctx context.Context, at place) (objects []Object, err error) {
	err = s.do(ctx, "list", at.address, func() error {
		objects = nil
		options := minio.ListObjectsOptions{Prefix: at.prefix(), Recursive: true, FetchOwner: new(false)}
		for info := range at.client.ListObjectsIter(ctx, at.name, options) {
			if info.Err != nil {
				return info.Err
			}
			objects = append(objects, Object{Address: "s3://" + at.name + "/" + info.Key, Size: info.Size, Version: info.ETag})
		}
		// A cancelled listing just stops.
		return ctx.Err()
	})
	return objects, err
}

// Open implements Store. The reader resumes after a broken connection.
func (s *S3) Open(ctx context.Context, object Object, offset, length int64) (io.ReadCloser, error) {
	address, err := s.signGet(ctx, object.Address, ownClient)
	if err != nil {
		return nil, err
	}
	body, err := transfer.Open(ctx, address, object.Version, offset, length)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", object.Address, err)
	}
	return body, nil
}

// A signer picks the client whose endpoint a URL is signed for.
type signer func(*bucket) *minio.Core

func ownClient(b *bucket) *minio.Core { return b.client }
func podClient(b *bucket) *minio.Core { return b.forPods }

// SignGet returns a URL with which a worker can read one object. Only the first
// use of a bucket makes a request.
func (s *S3) SignGet(ctx context.Context, address string) (string, error) {
	return s.signGet(ctx, address, podClient)
}

func (s *S3) signGet(ctx context.Context, address string, signer signer) (string, error) {
	at, err := s.locate(ctx, address)
	if err != nil {
		return "", err
	}
	if at.key == at.prefix() {
		return "", missing("read", address)
	}
	signed, err := signer(at.bucket).PresignedGetObject(ctx, at.name, at.key, signedFor, nil)
	if err != nil {
		return "", fmt.Errorf("sign %s: %w", address, err)
	}
	return signed.String(), nil
}

// Remove implements Store, a thousand objects to a request.
func (s *S3) Remove(ctx context.Context, addresses ...string) error {
	byBucket := map[*bucket][]minio.ObjectInfo{}
	for _, address := range addresses {
		at, err := s.locate(ctx, address)
		if err != nil {
			return err
		}
		byBucket[at.bucket] = append(byBucket[at.bucket], minio.ObjectInfo{Key: at.key})
	}
	for b, objects := range byBucket {
		for batch := range slices.Chunk(objects, 1000) {
			if err := s.do(ctx, "remove from", "s3://"+b.name, func() error { return b.remove(ctx, batch) }); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *bucket) remove(ctx context.Context, objects []minio.ObjectInfo) error {
	results, err := b.client.RemoveObjectsWithIter(ctx, b.name, slices.Values(objects), minio.RemoveObjectsOptions{})
	if err != nil {
		return err
	}
	for result := range results {
		if result.Err != nil && minio.ToErrorResponse(result.Err).Code != minio.NoSuchKey {
			return result.Err
		}
	}
	return ctx.Err()
}

// RemoveAll implements Store. It also aborts the unfinished uploads under the folder.
func (s *S3) RemoveAll(ctx context.Context, folder string) error {
	return s.RemoveAllBut(ctx, folder, nil)
}

// RemoveAllBut is RemoveAll, except for the objects that are, or are under, one of the kept names in the folder.
func (s *S3) RemoveAllBut(ctx context.Context, folder string, kept map[string]bool) error {
	at, err := s.locate(ctx, folder)
	if err != nil {
		return err
	}
	if err := s.abortUploads(ctx, at); err != nil {
		return err
	}
	objects, err := s.list(ctx, at)
	if err != nil {
		return err
	}
	var addresses []string
	for _, object := range objects {
		if name, _, _ := strings.Cut(strings.TrimPrefix(object.Address, Join(folder, "")), "/"); !kept[name] {
			addresses = append(addresses, object.Address)
		}
	}
	return s.Remove(ctx, addresses...)
}
