# Save as .github/workflows/cherrygate.yml. It needs the secret CHERRYGATE_TOKEN (role ci) and
# the variables CHERRYGATE_URL and CHERRYGATE_SOURCE, which is git+https://… for this repository.
name: cherrygate

on:
  pull_request:
    branches: ["release/**"]

permissions: {}

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 250
    env:
      CHERRYGATE_SOURCE: ${{ vars.CHERRYGATE_SOURCE }}
      CHERRYGATE_URL: ${{ vars.CHERRYGATE_URL }}
      COMMIT: ${{ github.event.pull_request.head.sha }}
    steps:
      - name: Install
        run: pipx install "$CHERRYGATE_SOURCE"
      - name: Gate
        env:
          CHERRYGATE_TOKEN: ${{ secrets.CHERRYGATE_TOKEN }}
        run: >-
          cherrygate gate "$COMMIT" --branch "$GITHUB_BASE_REF" --wait --retry
          --markdown "$GITHUB_STEP_SUMMARY" --html report.html
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: cherrygate-report
          path: report.html
          if-no-files-found: ignore
