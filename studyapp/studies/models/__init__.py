from studyapp.studies.models.design import Arm, ArmAid, Group, Question, Seat, StudyCase
from studyapp.studies.models.schedule import Freeze, Read
from studyapp.studies.models.study import Membership, Study

__all__ = ["Arm", "ArmAid", "Freeze", "Group", "Membership", "Question", "Read", "Seat", "Study", "StudyCase"]
