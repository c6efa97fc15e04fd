import pytest
from serial import SerialException

from drivers.ports import explain


@pytest.mark.parametrize(
    ("cause", "advice"),
    [
        ("PermissionError(13, '拒绝访问。', None, 5)", "another program has the port"),
        ("FileNotFoundError(2, 'The system cannot find the file specified.', None, 2)", "there is no such port"),
    ],
)
def test_pyserials_errors_on_windows_get_the_right_advice(cause, advice):
    assert advice in explain(SerialException(f"could not open port 'COM3': {cause}"))
