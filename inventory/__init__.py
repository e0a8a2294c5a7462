"""What Argo CD deploys: sources, sync, storage, access rules, the query, findings and history."""
