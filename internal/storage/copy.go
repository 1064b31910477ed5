package storage

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/minio/minio-go/v7"

	"github.com/mrctl/mrctl/internal/sdk/parallel"
	"github.com/mrctl/mrctl/internal/sdk/transfer"
)

// S3 may answer a copy with 200 and then put an error in the body, which the client takes for success.
var errCopyBrokeOff = errors.New("S3 began the copy and did not finish it")

// Copy writes a file's content to another address, whole or not at all. Within
// S3 the server moves the bytes. If from has a Version, Copy fails with ErrChanged on any other.
func (s *Stores) Copy(ctx context.Context, from Object, to string) (Object, error) {
	source, err := s.For(from.Address)
	if err == nil && from.Version == "" {
		from, err = source.Stat(ctx, from.Address)
	}
	if err != nil {
		return Object{}, err
	}
	if !IsS3(to) {
		content, err := source.Open(ctx, from, 0, from.Size)
		if err != nil {
			return Object{}, err
		}
		defer content.Close()
		return Local{}.Put(ctx, to, content, from.Size)
	}
	remote, err := s.S3()
	if err != nil {
		return Object{}, err
	}
	if IsS3(from.Address) {
		return remote.copyObject(ctx, from, to)
	}
	return remote.copyFile(ctx, from, to)
}

func (s *S3) copyFile(ctx context.Context, from Object, to string) (Object, error) {
	file, size, err := openLocal(from)
	if err != nil {
		return Object{}, err
	}
	defer file.Close()
	u, err := s.beginSigned(ctx, to, size, ownClient)
	if err != nil {
		return Object{}, err
	}
	etags, err := transfer.Send(ctx, file, size, u.Ticket, nil)
	return u.finish(ctx, etags, err)
}

func (s *S3) copyObject(ctx context.Context, from Object, to string) (Object, error) {
	copied, err := s.copyParts(ctx, from, to, map[string]string{"x-amz-copy-source-if-match": `"` + from.Version + `"`})
	if !errors.Is(err, ErrChanged) {
		return copied, err
	}
	// SeaweedFS refuses the true ETag of an object that was sent in parts, so look before and after.
	if err := s.checkVersion(ctx, from); err != nil {
		return Object{}, err
	}
	if copied, err = s.copyParts(ctx, from, to, nil); err != nil {
		return Object{}, err
	}
	if err := s.checkVersion(ctx, from); err != nil {
		return Object{}, errors.Join(err, s.Remove(ctx, to))
	}
	return copied, nil
}

func (s *S3) checkVersion(ctx context.Context, object Object) error {
	now, err := s.Stat(ctx, object.Address)
	if err == nil && now.Version != object.Version {
		return fmt.Errorf("copy %s: %w", object.Address, ErrChanged)
	}
	return err
}

func (s *S3) copyParts(ctx context.Context, from Object, to string, headers map[string]string) (Object, error) {
	source, err := s.locate(ctx, from.Address)
	if err != nil {
		return Object{}, err
	}
	u, err := s.begin(ctx, to, from.Size)
	if err != nil {
		return Object{}, err
	}
	partSize := max(transfer.PartSize(from.Size), s.copyPartSize)
	etags := make([]string, max((from.Size+partSize-1)/partSize, 1))
	if len(etags) > 1 {
		if err := u.beginParts(ctx); err != nil {
			return Object{}, err
		}
	}
	err = parallel.Each(ctx, len(etags), func(ctx context.Context, i int) error {
		return s.do(ctx, "copy", from.Address, func() (err error) {
			etags[i], err = u.copyPart(ctx, source, headers, i, partSize)
			if err == nil && etags[i] == "" {
				return errCopyBrokeOff
			}
			return err
		})
	})
	return u.finish(ctx, etags, err)
}

func (u *Upload) copyPart(ctx context.Context, source place, headers map[string]string, i int, partSize int64) (etag string, err error) {
	if u.id == "" {
		info, err := u.at.client.CopyObject(ctx, source.name, source.key, u.at.name, u.at.key, headers, minio.CopySrcOptions{}, minio.PutObjectOptions{})
		return info.ETag, err
	}
	offset := int64(i) * partSize
	part, err := u.at.client.CopyObjectPart(ctx, source.name, source.key, u.at.name, u.at.key, u.id, i+1, offset, min(partSize, u.size-offset), headers)
	return strings.Trim(part.ETag, `"`), err
}
