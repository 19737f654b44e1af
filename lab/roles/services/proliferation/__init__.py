"""The services host of the suite `proliferation`: its web service, and the examiner of each task."""
