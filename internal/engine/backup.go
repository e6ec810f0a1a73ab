package engine

import (
	"context"
	"fmt"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/connectors/file"
	"github.com/headwater-sql/headwater/sql/ast"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

func (s *sqlSession) backup(ctx context.Context, stmt *ast.Backup) error {
	if err := s.standAlone(ctx, "BACKUP"); err != nil {
		return err
	}
	if !s.catalog().ActsAs(s.role(), catalog.AdminID) {
		return sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied to make a backup").WithHint("Only superusers and members of hw_admin may.")
	}
	if stmt.Directory == "" {
		return sqlerr.Invalid("BACKUP needs the name of a folder")
	}
	folder, err := file.OpenPrivateFolder(s.host, stmt.Directory)
	if err != nil {
		return err
	}
	defer folder.Close()
	if err = s.runtime.Backup(ctx, folder); ctx.Err() != nil || err == nil {
		return err
	}
	return fmt.Errorf("cannot make a backup in %q: %w", stmt.Directory, connectors.Failure(err))
}
